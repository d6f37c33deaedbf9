using System;
using System.Collections.Generic;
using System.IO;
using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading.Tasks;

namespace StemCode;

/// <summary>The host contract of docs/building/hosts.md. Any thread may call any method, and none of them waits.</summary>
public sealed class Relay
{
    private static readonly string[] Features = ["openFile", "openDiff", "buffers", "notify", "openLogs", "openHostSettings", "openFolder"];

    private readonly IIde ide;
    private readonly Outbox outbox;
    private readonly JobQueue inbox;
    /// <summary>Calls that wait for the UI thread have their own queue, so that they hold up no ACP.</summary>
    private readonly JobQueue editor;
    // These belong to the inbox.
    private readonly List<Message> held = [];
    private Message? theme;
    private string? folder;
    private bool ready, closed;
    private AgentProcess? agent;

    public Relay(IIde ide)
    {
        this.ide = ide;
        JobQueue NewQueue() => new(failure => ide.Log(failure.Message));
        var page = NewQueue();
        (inbox, editor) = (NewQueue(), NewQueue());
        outbox = new(script => page.Add(() => ide.RunScriptAsync(script)));
    }

    /// <summary>Takes what the page sent.</summary>
    public void Receive(string text)
    {
        // Not through the inbox, which can be busy for seconds with starting or ending an agent.
        if (text == "ack") Task.Run(outbox.Acknowledge);
        else inbox.Add(() => closed ? Task.CompletedTask : HandleAsync(Message.Parse(text)));
    }

    public void Command(string name) => PostWhenReady(new() { type = "command", name = name });

    /// <summary>The path may be null, and the selection is null for a whole file.</summary>
    public void RunTask(string task, string? path, string? selection = null, int? startLine = null, int? endLine = null) =>
        PostWhenReady(new()
        {
            type = "task",
            task = task,
            excerpt = path == null ? null : new() { path = path, text = selection, startLine = startLine, endLine = endLine },
        });

    /// <summary>The user saved this file. Before the page is ready there is no agent to tell.</summary>
    public void Saved(string path) => inbox.Add(() =>
    {
        if (ready) outbox.Add(new() { type = "saved", path = path });
    });

    public void SetTheme(string kind, Dictionary<string, string> values) => inbox.Add(() =>
    {
        theme = new() { type = "theme", kind = kind, values = values };
        if (ready) outbox.Add(theme);
    });

    /// <summary>Ends the agent, and ignores the page until it has loaded again, as for another solution.</summary>
    public Task DetachAsync() => inbox.Add(() =>
    {
        (ready, folder) = (false, null);
        return StopAsync();
    });

    /// <summary>Ends the agent for good.</summary>
    public Task CloseAsync() => inbox.Add(() =>
    {
        closed = true;
        return StopAsync();
    });

    private async Task HandleAsync(Message message)
    {
        switch (message.type)
        {
            case "ready": await GreetAsync(); break;
            case "start": await StartAsync(); break;
            case "stop": await StopAsync(); break;
            case "acp": agent?.Write(message.text!); break;
            case "saveState" when folder != null: SaveState(message.state); break;
            case "log" when message.level == "error": ide.Log(message.text!); break;
            case "readBuffer" or "writeBuffer": _ = editor.Add(() => AnswerAsync(message)); break;
            case "openFile": _ = editor.Add(() => ide.OpenFileAsync(message.path!, Math.Max(1, message.line ?? 1))); break;
            case "openDiff":
                _ = editor.Add(() => ide.OpenDiffAsync(message.path!, message.oldText!, message.newText!, message.proposed == true));
                break;
            case "closeDiffs": _ = editor.Add(ide.CloseProposedDiffsAsync); break;
            case "openLink" when Regex.IsMatch(message.url, "^(https?|mailto):", RegexOptions.IgnoreCase):
                _ = editor.Add(() => ide.OpenLinkAsync(message.url!));
                break;
            case "notify": _ = editor.Add(() => ide.NotifyAsync(message.text!)); break;
            case "action": _ = editor.Add(() => ide.ActAsync(message.action!)); break;
        }
    }

    /// <summary>It holds the unsent draft, which a write that is cut short must not destroy.</summary>
    private void SaveState(string? state)
    {
        Directory.CreateDirectory(ide.StateFolder);
        var next = $"{StateFile}.{Guid.NewGuid():N}.tmp";
        File.WriteAllText(next, state);
        if (File.Exists(StateFile)) File.Replace(next, StateFile, null);
        else File.Move(next, StateFile);
    }

    private async Task GreetAsync()
    {
        await StopAsync();
        outbox.Reset();
        folder = await ide.GetFolderAsync();
        ready = true;
        if (theme != null) outbox.Add(theme);
        outbox.Add(new()
        {
            type = "init",
            workspace = new() { type = folder == null ? "none" : "open", cwd = folder },
            features = Features,
            autoStart = true,
            state = folder != null && File.Exists(StateFile) ? File.ReadAllText(StateFile) : null,
        });
        held.ForEach(outbox.Add);
        held.Clear();
    }

    private async Task StartAsync()
    {
        await StopAsync();
        try
        {
            var cwd = folder ?? throw new IOException("Open a solution or a folder first.");
            var process = await Launch.StartAsync(await ide.GetCommandAsync(), cwd);
            outbox.Add(new() { type = "started" });
            agent = new(process, outbox, ide.Log);
        }
        catch (Exception failure)
        {
            outbox.Add(new() { type = "exited", message = failure.Message });
        }
    }

    private async Task StopAsync()
    {
        var running = agent;
        agent = null;
        if (running != null) await running.StopAsync();
    }

    private async Task AnswerAsync(Message request)
    {
        var reply = new Message { type = "reply", id = request.id };
        try
        {
            if (request.type == "readBuffer") reply.text = await ide.ReadBufferAsync(request.path!);
            else await ide.WriteBufferAsync(request.path!, request.text!);
        }
        catch (Exception failure)
        {
            reply.error = failure.Message;
        }
        outbox.Add(reply);
    }

    private void PostWhenReady(Message message) => inbox.Add(() =>
    {
        if (ready) outbox.Add(message);
        else held.Add(message);
    });

    private string StateFile
    {
        get
        {
            using var sha = SHA256.Create();
            var name = BitConverter.ToString(sha.ComputeHash(Encoding.UTF8.GetBytes(folder)), 0, 8).Replace("-", "");
            return Path.Combine(ide.StateFolder, name + ".json");
        }
    }
}
