/**
 * `Grains COUNT PLACE STEPS`: runs so many activities of so many steps, at the place with that number, in
 * each of several turns. Prints the quickest turn's nanoseconds, an activity's alone, and a checksum.
 */
public class Grains {
    /** Java's compiler takes about the first 20 to settle. */
    static val TURNS = 40;

    static def work(seed:Long, steps:Long):Long {
        var state:Long = seed + 1;
        for (1..steps) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        return state;
    }

    static def turn(count:Long, steps:Long, place:Place, results:PlaceLocalHandle[Rail[Long]]) {
        finish for (index in 0..(count - 1)) {
            if (place == here) async results()(index) = work(index, steps);
            else at (place) async results()(index) = work(index, steps);
        }
    }

    public static def main(arguments:Rail[String]) {
        val count = Long.parse(arguments(0));
        val place = Place(Long.parse(arguments(1)));
        val steps = Long.parse(arguments(2));
        val results = PlaceLocalHandle.make[Rail[Long]](Place.places(), () => new Rail[Long](count));
        var quickest:Long = Long.MAX_VALUE;
        for (1..TURNS) {
            val start = System.nanoTime();
            turn(count, steps, place, results);
            quickest = Math.min(quickest, System.nanoTime() - start);
        }
        var sum:Long = 0;
        for (result in at (place) results()) sum ^= result;
        var alone:Long = Long.MAX_VALUE;
        for (index in 1..1000) {
            val start = System.nanoTime();
            sum ^= work(index, steps);
            alone = Math.min(alone, System.nanoTime() - start);
        }
        Console.OUT.println(quickest + " " + alone + " " + (sum & 0xffffff));
    }
}
