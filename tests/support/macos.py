"""What macOS does and Linux does not, as code for `with_fault`. Each changes what psutil is told."""

NO_ADOPTION = "instead_of_adopting()\n"

# The environment of a system program, such as /bin/bash or /bin/sleep, reads as empty.
HIDDEN_ENVIRONMENTS = """
import psutil
def environ(process, real=psutil.Process.environ):
    return real(process) if process.name().startswith(("python", "fm")) else {}
psutil.Process.environ = environ
"""

# psutil adds the size of a step of the clock to every start time. Here it steps at each look.
# fmstart must not use that time, so this fault strikes only code that has begun to.
STEPPING_CLOCK = """
import itertools, psutil
steps = itertools.count(3600, 3600)
def create_time(process, real=psutil.Process.create_time):
    return real(process) + next(steps)  # may not run
psutil.Process.create_time = create_time
"""

NO_PROCESS_LIST = """
import psutil
psutil.pids = lambda: fail(PermissionError(1, "Operation not permitted"))
"""

# A stricter sandbox, which also hides each process.
NO_PROCESSES = f"""{NO_PROCESS_LIST}
def look(event, args):
    if event == "open" and str(args[0]).startswith("/proc/"):
        raise PermissionError(1, "Operation not permitted")
sys.addaudithook(look)
"""
