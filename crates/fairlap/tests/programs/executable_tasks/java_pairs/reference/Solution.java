public class Solution {
  public static long run(int[] values, int iters) {
    long sum = 0;
    for (int iter = 0; iter < iters; iter++) {
      sum = 0;
      long[] seen = new long[256];
      for (int value : values) sum += value * seen[value]++;
    }
    return sum;
  }
}
