"""The captain's view: reading a home here or over ssh, showing it, and watching it.

`fmstart status` goes from cli/status.py through these steps:

1. `command.read` calls `survey.read`, which collects the digest's fleet stages (`running`). The tasks
   arrive already judged, by `model.judgement`. A second process reads the lock, the watcher and each
   secondmate's home: a local one by `survey` again, a remote one by `remote` and `ssh`.
2. The result is one `records.Overview`, which `filters` narrows.
3. `views` lays the overview out for a terminal, `document` gives its JSON, and `watch` is the live view.
   All three take the captain's next step from `advice`.
"""
