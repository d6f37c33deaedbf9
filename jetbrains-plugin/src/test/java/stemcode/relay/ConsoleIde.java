package stemcode.relay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;

/** The relay as a program, with stdio in place of the IDE. acp-server/test/hosts/support/relays.ts has the protocol. */
public class ConsoleIde implements Ide {
  private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);
  private final Path folder;
  private final String command;
  private volatile String state;

  ConsoleIde(Path folder, String command) {
    this.folder = folder;
    this.command = command;
  }

  public static void main(String[] args) throws Exception {
    Relay relay = new Relay(new ConsoleIde(Path.of(args[0]), args[1]), script -> OUT.println("run " + script));
    relay.setTheme("dark", Map.of("background", "#2b2d30"));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    long longest = 0;
    for (String line; (line = input.readLine()) != null; ) {
      long start = System.nanoTime();
      if (line.startsWith("select ")) relay.task("attach", Path.of(line.substring(7)), "two", 2, 2);
      else if (!line.equals("measure")) relay.receive(line);
      else {
        System.gc();
        tell("measure", Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory(), longest / 1e6);
        longest = 0;
        continue;
      }
      longest = Math.max(longest, System.nanoTime() - start);
    }
    relay.close().get();
  }

  private static void tell(String name, Object... values) {
    StringBuilder line = new StringBuilder(name);
    for (Object value : values) line.append(' ').append(Base64.getEncoder().encodeToString(value.toString().getBytes(UTF_8)));
    OUT.println(line);
  }

  public String readBuffer(Path file) throws IOException {
    Path unsaved = Path.of(file + ".unsaved");
    return Files.exists(unsaved) ? Files.readString(unsaved) : null;
  }

  public void writeBuffer(Path file, String text) throws IOException {
    Files.writeString(file, text);
    Files.deleteIfExists(Path.of(file + ".unsaved"));
  }

  public Path folder() { return folder; }
  public boolean isTrusted() { return true; }
  public String command() { return command; }
  public Map<String, String> environment() { return System.getenv(); }
  public String loadState() { return state; }
  public void saveState(String state) { this.state = state; }
  public void openFile(Path file, int line) { tell("openFile", file, line); }
  public void openDiff(Path file, String oldText, String newText, boolean proposed) { tell("openDiff", file, oldText, newText); }
  public void closeProposedDiffs() { tell("closeDiffs"); }
  public void openLink(String url) { tell("openLink", url); }
  public void notifyUser(String text) { tell("notify", text); }
  public void act(String action) { tell("action", action); }
  public void refreshFiles() { tell("refresh"); }
  public void log(String text) { tell("log", text); }
}
