// For Pi and omp. The digest is made at the first prompt, so that no line is spent on a session that has none.
export default function (pi) {
  let ours = false;
  let due;
  const message = (content) => ({ customType: "fmstart", content, display: false });
  const opened = ({ reason = "startup" }) => {
    due = reason === "new" ? "clear" : reason;
  };

  pi.on("session_start", (event) => {
    // omp gives no reason, and loads this again for each subagent, which must leave the fleet alone.
    ours = Boolean(event.reason) || !globalThis.fmstartHasSession;
    globalThis.fmstartHasSession = true;
    opened(event);
  });
  pi.on("session_switch", opened);

  pi.on("before_agent_start", async () => {
    const source = due;
    due = undefined;
    const text = ours && source && (await digest(source));
    return text ? { message: message(text) } : undefined;
  });

  pi.on("session_compact", async () => {
    const text = ours && (await digest("compact"));
    if (!text) return;
    due = undefined;
    pi.sendMessage(message(text));
  });
}
