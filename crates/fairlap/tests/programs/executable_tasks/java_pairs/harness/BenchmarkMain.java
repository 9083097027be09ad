public class BenchmarkMain {
  static int[] makeValues(int count) {
    int[] values = new int[count];
    long state = 0x5DEECE66DL;
    for (int i = 0; i < count; i++) {
      state = state * 0x2545F4914F6CDD1DL + 11;
      values[i] = Math.toIntExact(state >>> 56);
    }
    return values;
  }

  static long expectedPairs(int[] values) {
    long[] seen = new long[256];
    long sum = 0;
    for (int value : values) sum += value * seen[value]++;
    return sum;
  }

  public static void main(String[] arguments) {
    int[] values = makeValues(8000);
    long expected = expectedPairs(values);
    long start = System.nanoTime();
    long actual = Solution.run(values, 16);
    long elapsed = System.nanoTime() - start;
    System.out.printf(
        "{\"ok\":%b,\"elapsed_ns\":%d,\"actual_sum\":%d}%n", actual == expected, elapsed, actual);
    if (actual != expected) System.exit(1);
  }
}
