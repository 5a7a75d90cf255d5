# shellcheck shell=bash disable=SC2016,SC2064,SC2154,SC2329
# Loaded through BASH_ENV into a checkout's digest script, to pass the calls that fmstart knows on to it.
# calls.py sets the __fmstart_ variables ahead of this text. Use nothing that bash 3.2 lacks.
#
# A DEBUG trap reads each command before it runs. A function that the command names is wrapped just in time.
# A script that it names gets this prelude too, and asks fmstart before its own first line. BASH_ENV is
# exported for that one command only, so no agent or server inherits it. A call that is missed just runs.

__fmstart_unexport() {
  __fmstart_due=
  if [ -n "$__fmstart_users_env" ]; then export BASH_ENV="$__fmstart_users_env"; else unset BASH_ENV; fi
}

__fmstart_export() {
  __fmstart_due=fm-session # Any name that the trap reacts to: the next command has to take it away again.
  export BASH_ENV="$__fmstart_prelude"
  set -T
}

# Prints fmstart's answer to a call and sets __fmstart_status. Fails if the call has to run after all.
__fmstart_ask() {
  # A process asks one thing at a time, so it keeps its FIFO. Bash 3.2 has no BASHPID, and makes one a call.
  local __call="$__fmstart_folder/${BASHPID:-$$-$RANDOM-$RANDOM}" __reply='' __name
  {
    { [ -p "$__call" ] || command mkfifo "$__call"; } && {
      printf '%s\0' "$#" "$@"
      case $1 in fm_*) ;; *)
        for __name in PATH PWD "${!FM_@}" "${!TASKS_AXI@}"; do
          declare -p "$__name"
          printf '\0%s\0' "${!__name-}"
        done
        ;;
      esac
    } >"$__call.asked" && { kill -s CHLD "$__fmstart_pid" && IFS= read -r __reply; } <>"$__call"
  } 2>/dev/null
  [ -n "$__reply" ] || return 1
  __fmstart_status=$__reply
  IFS= read -r -d '' __reply <"$__call.answer"
  printf '%s' "$__reply"
}

# Sets __fmstart_value to a key's last value in a meta file, with its line end. Fails for an unusual file.
__fmstart_read_meta() {
  local __text __end=$'\n'
  case ${2:-.} in *[!a-z_]*) return 1 ;; esac
  if [ ! -f "$1" ] || [ ! -r "$1" ] || IFS= read -r -d '' -n 4096 __text <"$1"; then return 1; fi
  __fmstart_status=0 __fmstart_value='' __text=$__end$__text
  case $__text in *"$__end$2="*)
    __text=${__text##*"$__end$2="}
    __fmstart_value=${__text%%"$__end"*}$__end
    ;;
  esac
}

# The checkout's three readers of a meta file start a dozen processes for each task. These start none.
__fmstart_quick_fm_meta_get() {
  __fmstart_read_meta "$@" && printf '%s' "$__fmstart_value"
}

__fmstart_quick_fm_backend_of_meta() {
  __fmstart_read_meta "$1" backend || return 1
  __fmstart_value=${__fmstart_value%?}
  printf '%s' "${__fmstart_value:-tmux}"
}

__fmstart_quick_fm_backend_target_of_meta() {
  __fmstart_read_meta "$1" terminal && [ -z "$__fmstart_value" ] || return 1
  __fmstart_read_meta "$1" window && [ -n "${__fmstart_value%?}" ] && printf '%s' "${__fmstart_value%?}"
}

# A digest script calls basename twice for each task.
__fmstart_quick_basename() {
  case $#:${1:-/} in [12]:-* | [12]:*/) return 1 ;; [12]:*) ;; *) return 1 ;; esac
  local __name=${1##*/}
  [ "$__name" = "${2-}" ] || __name=${__name%"${2-}"}
  printf '%s\n' "$__name"
}

# Makes the function $1 try the command $2 first.
__fmstart_wrap() {
  case $__fmstart_wrapped in *" $1 "*) return 0 ;; esac
  declare -F "$1" >/dev/null || return 0
  __fmstart_wrapped="$__fmstart_wrapped$1 "
  eval "__fmstart_own_$(declare -f "$1")"
  eval "$1() { if __fmstart_try $2 \"\$@\"; then return \"\$__fmstart_status\"; fi; __fmstart_own_$1 \"\$@\"; }"
}

# Runs one of the prelude's own functions without the trap, which would cost more than the function does.
__fmstart_try() {
  set +T
  if ! "$@"; then set -T && return 1; fi
  # Endpoints are being read, and the drain is past. Little is left to catch in functions and subshells,
  # where the trap would slow the loop over the tasks by a third.
  case ${__fmstart_drained:-}:$1:${2:-} in yes:__fmstart_ask:fm_*) ;; *) set -T ;; esac
}

# Gets the command's text, the arguments that are in force, and $_, which so keeps its value.
__fmstart_before() {
  [ -n "$__fmstart_begun" ] || __fmstart_begin "${@:2:$#-2}" || return 0
  if [ -n "$__fmstart_due" ]; then __fmstart_unexport; fi
  case ${FUNCNAME[1]:-}$1 in *__fmstart_*) return 0 ;; esac
  case $1 in *fm-wake-drain.sh*) __fmstart_drained=yes ;; esac
  local __name
  for __name in "${__fmstart_scripts[@]}"; do
    case $1 in *"$__name"*) __fmstart_export ;; esac
  done
  for __name in "${__fmstart_functions[@]}"; do
    case $1 in *"$__name"*)
      __fmstart_wrap "$__name" "__fmstart_ask $__name"
      case $1 in *'bash -c'*) __fmstart_export ;; esac
      ;;
    esac
  done
  for __name in ${__fmstart_readers[@]+"${__fmstart_readers[@]}"}; do
    case $1 in *"$__name"*) __fmstart_wrap "$__name" "__fmstart_quick_$__name" ;; esac
  done
}

# Not at load time, because bash 3.2 has yet to set $0 and the arguments then.
__fmstart_begin() {
  __fmstart_begun=1
  if [ "$0" -ef "$__fmstart_bin/fm-session-start.sh" ]; then
    declare -F basename >/dev/null || basename() { __fmstart_quick_basename "$@" || command basename "$@"; }
    __fmstart_set_up_the_digest
  elif [ -z "${BASH_EXECUTION_STRING:-}" ]; then
    if [ "$0" -ef "$__fmstart_bin/${0##*/}" ] && __fmstart_ask "${0##*/}" "$@"; then
      exit "$__fmstart_status"
    fi
    trap - DEBUG
    set +T
    return 1
  fi
}

__fmstart_tasks_axi() {
  if __fmstart_try __fmstart_ask tasks-axi "$@"; then return "$__fmstart_status"; fi
  command tasks-axi "$@"
}

__fmstart_unexport
# shellcheck disable=SC1090
[ ! -r "${BASH_ENV:-}" ] || . "$BASH_ENV"
__fmstart_wrapped=' '
__fmstart_begun=
__fmstart_due=fm-session
set -T
# Bash parses the trap anew for every command, so it is short, and passes over most with one pattern.
# The arguments count too, for a call that goes through a wrapper such as fm_run_timed.
# In bash 3.2, any command in a trap would reset PIPESTATUS.
trap 'case $__fmstart_due$BASH_COMMAND${*:-} in *PIPESTATUS*) ;;
'"$__fmstart_pattern"') __fmstart_before "$BASH_COMMAND ${*:-}" ${1+"$@"} "$_" ;; esac' DEBUG
