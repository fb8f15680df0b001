/** Each argument names a flaw. With `healthy` before it, the same work is done without the flaw. */
public class Planted {
    static def work(microseconds:Long) {
        val end = System.nanoTime() + 1000 * microseconds;
        while (System.nanoTime() < end) {}
    }

    static def everywhere(milliseconds:Long) {
        finish for (place in Place.places()) at (place) async System.threadSleep(milliseconds);
    }

    static def repeat(isHealthy:Boolean) {
        val table = new Rail[Long](isHealthy ? 1 : 400000, (index:Long) => index);
        for (1..30) finish for (place in Place.places()) at (place) async { // repeat
            System.threadSleep(table(0) + (isHealthy ? 30 : 1));
        }
    }

    static def fetch(isHealthy:Boolean) {
        val values = GlobalRef(new Rail[Long](1500, 1));
        at (Place(1)) {
            var sum:Long = 0;
            if (isHealthy) for (value in at (values) values()) sum += value;
            else for (index in 0..1499) sum += at (values) values()(index); // fetch
            Console.OUT.println(sum);
        }
    }

    static def loop(isHealthy:Boolean) {
        if (isHealthy) at (Place(1)) for (1..1500) work(1);
        else for (1..1500) at (Place(1)) work(1); // loop
    }

    static def serial(isHealthy:Boolean) {
        if (isHealthy) everywhere(300);
        else for (place in Place.places()) at (place) System.threadSleep(300); // serial
    }

    static def fine(isHealthy:Boolean) {
        val pieces = isHealthy ? Place.numPlaces() : 6000;
        finish for (piece in 1..pieces) {
            at (Place(piece % Place.numPlaces())) async work(6000 / pieces); // fine
        }
    }

    static def idle(isHealthy:Boolean) {
        finish for (place in Place.places()) {
            if (isHealthy || place.id < 2) at (place) async System.threadSleep(3000);
        }
    }

    public static def main(arguments:Rail[String]) {
        val isHealthy = arguments.size > 1;
        val flaw = arguments(arguments.size - 1);
        if (flaw.equals("idle")) {
            idle(isHealthy);
            return;
        }
        everywhere(400);
        if (flaw.equals("repeat")) repeat(isHealthy);
        if (flaw.equals("fetch")) fetch(isHealthy);
        if (flaw.equals("loop")) loop(isHealthy);
        if (flaw.equals("serial")) serial(isHealthy);
        if (flaw.equals("fine")) fine(isHealthy);
        everywhere(400);
    }
}
