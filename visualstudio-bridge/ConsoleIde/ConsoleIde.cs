// The relay as a program, with stdio in place of the IDE. acp-server/test/hosts/support/relays.ts has the protocol.
using System.Diagnostics;
using System.Text;
using System.Text.Json;
using StemCode;

var relay = new Relay(new ConsoleIde(args[0], args[1]));
relay.SetTheme("dark", new() { ["background"] = "#2b2d30" });
var input = new StreamReader(Console.OpenStandardInput());
double longest = 0;
while (input.ReadLine() is { } line)
{
    if (line == "measure")
    {
        await ConsoleIde.Tell("measure", GC.GetTotalMemory(true), longest);
        longest = 0;
    }
    else if (line.StartsWith("edit "))
    {
        var texts = JsonSerializer.Deserialize<string[]>(line[5..])!;
        var (start, end, text) = LineEdit.Between(texts[0], texts[1]);
        await ConsoleIde.Tell("edit", start, end ?? 0, text);
    }
    else if (line.StartsWith("select ")) relay.RunTask("attach", line[7..], "two", 2, 2);
    else
    {
        var start = Stopwatch.GetTimestamp();
        relay.Receive(line);
        longest = Math.Max(longest, Stopwatch.GetElapsedTime(start).TotalMilliseconds);
    }
}
await relay.CloseAsync();

sealed class ConsoleIde(string folder, string command) : IIde
{
    private static readonly TextWriter Output = TextWriter.Synchronized(
        new StreamWriter(Console.OpenStandardOutput(), bufferSize: 64 * 1024) { AutoFlush = true });

    public static Task Tell(string name, params object[] values) => Output.WriteLineAsync(
        string.Join(' ', values.Select(value => Convert.ToBase64String(Encoding.UTF8.GetBytes($"{value}"))).Prepend(name)));

    public async Task<string?> ReadBufferAsync(string path) =>
        File.Exists(path + ".unsaved") ? await File.ReadAllTextAsync(path + ".unsaved") : null;

    public async Task WriteBufferAsync(string path, string text)
    {
        await File.WriteAllTextAsync(path, text);
        File.Delete(path + ".unsaved");
    }

    public string StateFolder => folder + "-state";
    public Task<string?> GetFolderAsync() => Task.FromResult<string?>(folder);
    public Task<string> GetCommandAsync() => Task.FromResult(command);
    public Task RunScriptAsync(string script) => Output.WriteLineAsync("run " + script);
    public Task OpenFileAsync(string path, int line) => Tell("openFile", path, line);
    public Task OpenDiffAsync(string path, string oldText, string newText, bool proposed) => Tell("openDiff", path, oldText, newText);
    public Task CloseProposedDiffsAsync() => Tell("closeDiffs");
    public Task NotifyAsync(string text) => Tell("notify", text);
    public Task OpenLinkAsync(string url) => Tell("openLink", url);
    public Task ActAsync(string action) => Tell("action", action);
    public void Log(string text) => Tell("log", text);
}
