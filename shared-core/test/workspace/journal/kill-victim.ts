// Does one thing with the journal, as a session would. kill.test.ts kills it on the way.
import * as fs from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../../../src/system/atomic-write.ts";
import { openJournal } from "../../../src/workspace/journal/journal.ts";
import { createPathPolicy } from "../../../src/workspace/path-policy.ts";

const [task, root, home] = process.argv.slice(2);
const journal = openJournal({ paths: createPathPolicy({ root, home }), sessionId: "victim", notify() {} });
const { signal } = new AbortController();
const [a, made] = [join(root, "a"), join(root, "new/made")];

if (task === "edit") {
  await journal.recordEdit("t", [a, made], async () => {
    await writeAtomic(a, "edited\n");
    await writeAtomic(made, "made\n");
  });
} else if (task === "command") {
  await journal.recordCommand("t", async () => {
    fs.writeFileSync(a, "edited\n");
    fs.rmSync(join(root, "d"), { recursive: true });
  });
} else if (task === "undo") await journal.undoTurns(["t"], signal);
else await journal.redo(signal);
