/**
 * `Grains COUNT PLACE`: runs so many activities of about 100 µs, at the place with that number, in
 * each of several turns. Prints the quickest turn's nanoseconds, an activity's alone, and a checksum.
 */
public class Grains {
    static val STEPS = 70000;
    static val TURNS = 7;

    static def work(seed:Long):Long {
        var state:Long = seed + 1;
        for (1..STEPS) {
            state ^= state << 13;
            state ^= state >>> 7;
            state ^= state << 17;
        }
        return state;
    }

    static def turn(count:Long, place:Place, results:PlaceLocalHandle[Rail[Long]]) {
        finish for (index in 0..(count - 1)) {
            if (place == here) async results()(index) = work(index);
            else at (place) async results()(index) = work(index);
        }
    }

    public static def main(arguments:Rail[String]) {
        val count = Long.parse(arguments(0));
        val place = Place(Long.parse(arguments(1)));
        val results = PlaceLocalHandle.make[Rail[Long]](Place.places(), () => new Rail[Long](count));
        var quickest:Long = Long.MAX_VALUE;
        for (1..TURNS) {
            val start = System.nanoTime();
            turn(count, place, results);
            quickest = Math.min(quickest, System.nanoTime() - start);
        }
        var sum:Long = 0;
        for (result in at (place) results()) sum ^= result;
        val start = System.nanoTime();
        for (index in 1..100) sum ^= work(index);
        Console.OUT.println(quickest + " " + (System.nanoTime() - start) / 100 + " " + (sum & 0xffffff));
    }
}
