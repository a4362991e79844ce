/** A loop that the JIT compiler vectorises, and a null check that it leaves to the processor. */
public class Main {
    static void square(int[] from, int[] to) {
        for (int i = 0; i < from.length; i++) to[i] = from[i] * from[i];
    }

    public static void main(String[] arguments) {
        int[] from = new int[1024], to = new int[1024];
        for (int i = 0; i < from.length; i++) from[i] = i;
        for (int round = 0; round < 12000; round++) square(from, to);
        System.gc();
        try {
            square(null, to);
        } catch (NullPointerException error) {
            System.out.println(to[1023] + " caught");
        }
    }
}
