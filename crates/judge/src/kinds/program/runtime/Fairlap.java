/**
 * Goes into a harness in Java. Descriptor 0 is a socket to the judge. The solution's class is loaded
 * when it is first called, which is after open().
 */
final class Fairlap {
  private static final long REHEARSAL_NS = 20_000_000;
  private static final long LARGE_BYTES = 16 << 20;
  private static final java.io.OutputStream TO_JUDGE = new java.io.FileOutputStream(java.io.FileDescriptor.in);
  private static final java.io.InputStream FROM_JUDGE = new java.io.FileInputStream(java.io.FileDescriptor.in);
  private static final byte[] LINE = new byte[64];

  /** The seed, the repetitions, and the share to take off a size, in 2^-24. */
  private static long seed, repeats, cut;

  private static long started;
  /** Whether the harness is to run again, on new numbers. */
  private static boolean goesOn;

  private static boolean hasLargeInputs;

  /** Until then, the solution is called again on the input that it has answered. */
  private static long rehearsalEnd;

  static { take(System.getenv("FAIRLAP_DRAW")); }

  static long seed(long x) { return x + seed; }
  static int seed(int x) { return x + (int) seed; }
  static int repeats(long x) { return (int) repeats; }
  static long size(long x) { return x - (x * cut >>> 24); }
  static int size(int x) { return (int) size((long) x); }

  private static void take(String numbers) {
    String[] words = numbers.split(" ");
    seed = Long.parseUnsignedLong(words[0]);
    repeats = Long.parseLong(words[1]);
    cut = Long.parseLong(words[2]);
  }

  /** The compiler waits for thousands of calls, which are too many to make an input for each. */
  static boolean rehearses() { return goesOn && System.nanoTime() - rehearsalEnd < 0; }

  static boolean goesOn() {
    if (!goesOn) return false;
    goesOn = false;
    System.gc();
    take(tell("\n"));
    return true;
  }

  static void open() {
    Runtime runtime = Runtime.getRuntime();
    if (started == 0) hasLargeInputs = runtime.totalMemory() - runtime.freeMemory() > LARGE_BYTES;
    // Otherwise a collection within the call would have to copy them.
    if (hasLargeInputs) System.gc();
    tell("\n");
    started = System.nanoTime();
  }

  static int close(int value) { return (int) close((long) value); }
  static float close(float value) { return (float) close((double) value); }

  static long close(long value) {
    report(System.nanoTime(), 'x', Long.toString(value));
    return value;
  }

  /** The judge may reply with another program's answer, for the harness to check. */
  static double close(double value) {
    String reply = report(System.nanoTime(), 'f', Double.toString(value));
    return reply.isEmpty() ? value : Double.parseDouble(reply);
  }

  /** Only these are equal just where their texts are. */
  static String close(String value) { return closeExact(value); }
  static boolean close(boolean value) { return closeExact(value); }
  static byte[] close(byte[] value) { return closeExact(value); }
  static int[] close(int[] value) { return closeExact(value); }
  static long[] close(long[] value) { return closeExact(value); }

  private static <T> T closeExact(T value) {
    report(System.nanoTime(), 'x', java.util.Arrays.deepToString(new Object[] {value}));
    return value;
  }

  /** Without `+`, whose first use takes milliseconds. */
  private static String report(long stopped, char kind, String text) {
    int length = text.getBytes(java.nio.charset.StandardCharsets.UTF_8).length;
    StringBuilder head = new StringBuilder().append(stopped - started).append(' ').append(kind);
    String reply = tell(head.append(' ').append(length).append('\n').append(text).toString());
    goesOn = reply.startsWith("rest");
    rehearsalEnd = System.nanoTime() + (reply.endsWith(" warm-up") ? REHEARSAL_NS - (stopped - started) : 0);
    return goesOn ? "" : reply;
  }

  /** Gives the judge's reply. */
  private static String tell(String message) {
    try {
      TO_JUDGE.write(message.getBytes(java.nio.charset.StandardCharsets.UTF_8));
      return new String(LINE, 0, FROM_JUDGE.read(LINE), java.nio.charset.StandardCharsets.UTF_8).trim();
    } catch (java.io.IOException error) {
      throw new java.io.UncheckedIOException(error);
    }
  }
}
