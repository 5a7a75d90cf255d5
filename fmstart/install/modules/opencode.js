// The digest joins a session's first prompt, and the first one after a compaction.
export const FmStart = async ({ client }) => {
  const due = new Map();
  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted") due.set(event.properties.sessionID, "compact");
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const source = due.get(sessionID) ?? "startup";
      due.set(sessionID, "");
      if (!source) return;
      // A subagent's session has a parent, and must leave the fleet alone.
      const session = await client.session.get({ path: { id: sessionID } });
      const text = !session.data?.parentID && (await digest(source));
      // Parts are ordered by id.
      const id = `prt_000000000000${message.id}`;
      if (text) parts.unshift({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
  };
};
