import { unwatchFile, watch, watchFile } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { orUndefined } from "@stemcode/core/base/fallible";
import { createQueue } from "@stemcode/core/base/queue";
import { VERSION } from "@stemcode/core/base/version";
import { findReplacement, type Severity } from "@stemcode/core/protocol/findings";
import { makeVisible } from "@stemcode/core/base/visible-text";
import {
  dismissFinding,
  ensureFindingsFolder,
  loadFindings,
  type ReviewedFile,
} from "@stemcode/core/executor";
import { followLinks, isWithin } from "@stemcode/core/workspace";
import { TextDocument } from "vscode-languageserver-textdocument";
import {
  type CodeAction,
  CodeActionKind,
  createConnection,
  type Diagnostic,
  DiagnosticSeverity,
  Range,
  TextDocuments,
  TextDocumentSyncKind,
} from "vscode-languageserver/node";
import { readText } from "../review/diff.ts";
import { type PlacedFinding, placeFindings } from "./follow-lines.ts";

const DISMISS = "stemcode.dismissFinding";
const POLL_MS = 1_000;
const LEVELS: Record<Severity, DiagnosticSeverity> = {
  critical: DiagnosticSeverity.Error,
  high: DiagnosticSeverity.Error,
  medium: DiagnosticSeverity.Warning,
  low: DiagnosticSeverity.Information,
};

const splitLines = (text: string) => text.replace(/^\ufeff/, "").split(/\r\n?|\n/);

/** Findings are stored by real paths, and an editor may have come through a link. */
function toRealPath(uri: string): string | undefined {
  return orUndefined(() => followLinks(fileURLToPath(uri)));
}

function toDiagnostic({ finding, line }: PlacedFinding, lines: string[]): Diagnostic {
  const text = lines[line] ?? "";
  return {
    range: Range.create(line, Math.max(0, text.search(/\S/)), line, text.length),
    severity: LEVELS[finding.severity],
    source: "StemCode",
    code: finding.severity,
    message: makeVisible(`${finding.title}\n${finding.detail}`.trim()),
  };
}

/** Serves the latest findings on stdin and stdout, until the editor ends the process. */
export function serveFindings(home: string): void {
  const connection = createConnection(process.stdin, process.stdout);
  const documents = new TextDocuments(TextDocument);
  /** The diagnostics that the editor has, as JSON. */
  const published = new Map<string, string>();
  let folders: string[] = [];
  let reviewed = new Map<string, ReviewedFile>();
  let watched: string[] = [];
  let versionsEdits = false;
  let followsFolders = false;
  const inOrder = createQueue();

  function locateFindings(uri: string, text: string): { placed: PlacedFinding[]; lines: string[] } {
    const file = reviewed.get(toRealPath(uri) ?? "");
    const lines = file ? splitLines(text) : [];
    return { placed: file ? placeFindings(file, lines) : [], lines };
  }

  function publish(uri: string, text: string | undefined, again: boolean): void {
    const { placed, lines } = text === undefined ? { placed: [], lines: [] } : locateFindings(uri, text);
    const diagnostics = placed.map((item) => toDiagnostic(item, lines));
    const json = JSON.stringify(diagnostics);
    // New diagnostics, even equal ones, make VS Code drop the actions of a quick-fix menu that is open.
    if (diagnostics.length === 0 ? !published.has(uri) : !again && published.get(uri) === json) return;
    if (diagnostics.length > 0) published.set(uri, json);
    else published.delete(uri);
    void connection.sendDiagnostics({ uri, diagnostics, version: documents.get(uri)?.version });
  }

  /** The address by which the editor would open a file of its folders. */
  function toUri(path: string): string | undefined {
    for (const folder of folders) {
      const real = toRealPath(folder);
      if (real && isWithin(real, path))
        return folder.replace(/\/$/, "") + pathToFileURL(path).href.slice(pathToFileURL(real).href.length);
    }
    return undefined;
  }

  /** A file that is not open changes too, by the agent or by git. Polling outlasts their replacing it. */
  function watchFiles(paths: string[]): void {
    for (const path of watched) if (!paths.includes(path)) unwatchFile(path);
    for (const path of paths)
      if (!watched.includes(path)) watchFile(path, { interval: POLL_MS }, () => void refresh());
    watched = paths;
  }

  async function publishAll(again: boolean): Promise<void> {
    reviewed = new Map(loadFindings(home).map((file) => [file.path, file]));
    watchFiles([...reviewed.keys()].filter(toUri));
    const onDisk = new Map<string, [path: string, text: string | undefined]>();
    for (const path of reviewed.keys()) {
      const uri = toUri(path);
      if (uri) onDisk.set(uri, [path, await readText(path).catch(() => undefined)]);
    }
    const open = new Set(documents.keys().map(toRealPath));
    const texts = new Map<string, string | undefined>([...published.keys()].map((uri) => [uri, undefined]));
    for (const [uri, [path, text]] of onDisk) if (!open.has(path)) texts.set(uri, text);
    for (const document of documents.all()) texts.set(document.uri, document.getText());
    // Cleared first: an editor takes two spellings of an address for one file.
    for (const [uri, text] of texts) if (text === undefined) publish(uri, text, again);
    for (const [uri, text] of texts) if (text !== undefined) publish(uri, text, again);
  }

  /** With `again`, diagnostics are sent even if they have not changed. */
  function refresh(again = false): Promise<void> {
    return inOrder(() => publishAll(again)).catch((error) => connection.console.error(String(error)));
  }

  function offer(document: TextDocument, item: PlacedFinding, lines: string[]): CodeAction[] {
    const { finding, line, intact } = item;
    const { uri, version } = document;
    const about = { kind: CodeActionKind.QuickFix, diagnostics: [toDiagnostic(item, lines)] };
    const title = makeVisible(finding.title);
    const command = { title: `Dismiss: ${title}`, command: DISMISS, arguments: [finding.id] };
    const dismiss = { ...about, title: command.title, command };
    const replacement = intact ? findReplacement(finding) : undefined;
    if (replacement === undefined) return [dismiss];
    const newText = replacement.replaceAll("\n", /\r?\n/.exec(document.getText())?.[0] ?? "\n");
    const edits = [{ range: Range.create(line, 0, line, lines[line]?.length ?? 0), newText }];
    const edit = versionsEdits
      ? { documentChanges: [{ textDocument: { uri, version }, edits }] }
      : { changes: { [uri]: edits } };
    return [{ ...about, title: `Apply suggestion: ${title}`, edit }, dismiss];
  }

  connection.onInitialize(({ workspaceFolders, rootUri, capabilities: { workspace } }) => {
    folders = workspaceFolders?.map(({ uri }) => uri) ?? (rootUri ? [rootUri] : []);
    versionsEdits = workspace?.workspaceEdit?.documentChanges === true;
    followsFolders = workspace?.workspaceFolders === true;
    return {
      serverInfo: { name: "StemCode", version: VERSION },
      capabilities: {
        textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental },
        codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix] },
        executeCommandProvider: { commands: [DISMISS] },
        workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
      },
    };
  });
  connection.onInitialized(() => {
    watch(ensureFindingsFolder(home), (_event, name) => name?.endsWith(".tmp") || void refresh()).on(
      "error",
      (error) => connection.console.error(String(error)),
    );
    if (followsFolders)
      connection.workspace.onDidChangeWorkspaceFolders(({ added, removed }) => {
        const gone = removed.map(({ uri }) => uri);
        folders = [...folders.filter((uri) => !gone.includes(uri)), ...added.map(({ uri }) => uri)];
        void refresh();
      });
    void refresh();
  });
  const isReviewed = ({ uri }: TextDocument) => reviewed.has(toRealPath(uri) ?? "");
  documents.onDidOpen(({ document }) => isReviewed(document) && void refresh(true));
  documents.onDidClose(({ document }) => isReviewed(document) && void refresh(true));
  documents.onDidChangeContent(({ document }) => publish(document.uri, document.getText(), true));
  connection.onCodeAction(({ textDocument, range }) => {
    const document = documents.get(textDocument.uri);
    if (!document) return [];
    const { placed, lines } = locateFindings(document.uri, document.getText());
    return placed
      .filter(({ line }) => range.start.line <= line && line <= range.end.line)
      .flatMap((item) => offer(document, item, lines));
  });
  connection.onExecuteCommand(async ({ command, arguments: [id] = [] }) => {
    if (command === DISMISS) await dismissFinding(home, String(id));
    await refresh();
  });
  documents.listen(connection);
  connection.listen();
}
