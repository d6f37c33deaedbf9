"""A minimal executor for a StemCode server, with no sandbox, redaction or undo.

    STEMCODE_TOKEN=... python3 executor.py URL WORKSPACE KEY

It runs the session's tool calls in the current folder, and asks before each.
"""
import http.client, json, os, subprocess, sys, time, urllib.error, urllib.parse, urllib.request
from pathlib import Path

if len(sys.argv) != 4 or "STEMCODE_TOKEN" not in os.environ:
    sys.exit(__doc__)
URL, WORKSPACE, KEY = sys.argv[1:]
TOKEN = os.environ.pop("STEMCODE_TOKEN")  # Commands must not inherit it.
if not URL.startswith("https:") and urllib.parse.urlsplit(URL).hostname not in ("localhost", "127.0.0.1", "::1"):
    sys.exit("Plain HTTP would show the token to the network. Use https.")


def request(path, body=None, last_id=None):
    """Sends a request until the server takes it. A refusal, such as 409 for a replaced executor, ends the program."""
    sent = urllib.request.Request(f"{URL.rstrip('/')}/v1/sessions/{KEY}/{path}")
    sent.add_unredirected_header("Authorization", f"Bearer {TOKEN}")
    sent.add_header("X-Business-Profile-Id", WORKSPACE)
    if last_id:
        sent.add_header("Last-Event-ID", last_id)
    if body is not None:
        sent.data = json.dumps(body).encode()
        sent.add_header("Content-Type", "application/json")
    while True:
        try:
            return urllib.request.urlopen(sent, timeout=45)  # The server pings every 15 s.
        except urllib.error.HTTPError as error:
            if error.code < 429:
                sys.exit(f"HTTP {error.code}: {error.read()!r}")
        except (OSError, http.client.HTTPException):
            pass
        time.sleep(0.5)


def events(executor):
    """Yields each event's name and data, resuming after the last whole one when the stream drops."""
    last_id = None
    while True:
        fields = {}
        try:
            for line in request(f"stream?executor={executor}", last_id=last_id):
                name, _, value = line.decode(errors="replace").rstrip("\r\n").partition(":")
                if name:
                    fields[name] = value.removeprefix(" ")
                elif "event" in fields:
                    last_id = fields.get("id", last_id)
                    yield fields["event"], json.loads(fields.get("data") or "{}")
                    fields = {}
        except (OSError, http.client.HTTPException):
            pass
        time.sleep(0.5)


def run(tool, args):
    if tool == "file_read":
        return Path(args["path"]).read_text(encoding="utf-8", errors="replace")
    if tool == "directory_list":
        return "\n".join(sorted(os.listdir(args.get("path") or ".")))
    if tool == "file_write":
        return f"Wrote {Path(args['path']).write_bytes(args['content'].encode())} bytes."
    if tool == "shell_command":
        done = subprocess.run(args["command"], shell=True, cwd=args.get("workingDirectory") or None, timeout=180,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return f"{done.stdout.decode(errors='replace')}\n[exit code {done.returncode}]"
    raise ValueError("This executor has only file_read, directory_list, file_write and shell_command.")


def answer(intent):
    # As JSON, the server's words cannot hold a terminal escape. The end of input is a no.
    print(f"\n{json.dumps([intent['tool'], intent['arguments']])}\nRun it? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() != "y":
        return {"status": "denied", "output": "The user said no."}
    try:
        return {"status": "ok", "output": run(intent["tool"], intent["arguments"])[:60_000]}
    except Exception as error:
        return {"status": "error", "output": str(error)}


executor = json.load(request("attach", {}))["executorId"]
request("execution", {"mode": "local"})
results = {}  # An unanswered intent comes again after a reconnect. It gets the same result, without a second run.
for event, data in events(executor):
    if event == "hello":
        print("Connected.", flush=True)
    elif event == "tool_intent":
        intent = data["intentId"]
        results[intent] = results.get(intent) or answer(data)
        request("results", {"executorId": executor, "intentId": intent, **results[intent]})
    elif event in ("assistant_delta", "turn_error"):
        text = data.get("text") or data.get("message", "")
        print("".join(c for c in text if c.isprintable() or c == "\n"), end="", flush=True)
    elif event == "executor_replaced":
        sys.exit("Another executor has attached.")
