import { execFile } from "node:child_process";

// What the session is told, or nothing. fmstart bounds its own time, and the command reports a broken fmstart.
function digest(source) {
  return new Promise((resolve) => {
    const child = execFile("/bin/sh", ["-c", COMMAND, "sh", source], { maxBuffer: Infinity }, (error, output) =>
      resolve(output || (error ? `SESSION START DID NOT RUN - its hook failed (${error.signal ?? error.code}).` : "")),
    );
    child.stdin?.end();
  });
}
