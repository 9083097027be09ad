public class Solution {
  public static long run(int[] values, int iters) {
    long sum = 0;
    for (int iter = 0; iter < iters; iter++) {
      sum = 0;
      for (int i = 0; i < values.length; i++)
        for (int j = 0; j < i; j++) if (values[i] == values[j]) sum += values[i];
    }
    return sum;
  }
}
