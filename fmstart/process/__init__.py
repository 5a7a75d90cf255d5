"""Starting processes, bounding them and ending them.

The five ways to start one differ in who ends it:

- `command.run`: a program, ended by the job that runs it.
- `jobs.Pool`: functions side by side, each ended at its own bound.
- `supervised.Supervised`: a function in a new session, ended by its caller with all that it started.
  `computing` and `run_command` are this, for one value and for one program.
- `detach.Detached`: a function or a program that outlives its caller.
- `spawned.call`: a function in a new interpreter, for a caller that has threads and so must not fork.
"""
