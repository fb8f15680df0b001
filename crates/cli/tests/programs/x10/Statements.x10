import x10.compiler.Pragma;
import x10.io.CustomSerialization;
import x10.io.Deserializer;
import x10.io.Serializer;
import x10.regionarray.Dist;
import x10.util.concurrent.AtomicLong;

/** Every statement that has a probe, left in every way. Tests find lines by their comments. */
public class Statements {
    static val COPIES = new AtomicLong(0);

    /** Counts how often it is serialised. */
    static class Counted implements CustomSerialization {
        def this() {}
        public def this(source:Deserializer) {}
        public def serialize(out:Serializer) {
            COPIES.incrementAndGet();
        }
    }

    static abstract class Spawner {
        abstract def spawn():void;
    }

    static class Slow extends Spawner {
        def spawn() {
            async System.threadSleep(300); // slow
        }
    }

    static class Quick extends Spawner {
        def spawn() {
            relay(); // quick spawn
        }

        def relay() = twice(); // relay

        def twice() {
            for (1..2) async {} // quick
            return true;
        }
    }

    static class Base {
        val table = new Rail[Long](5000, 1);
    }

    static class Derived extends Base {
        def visit(far:Place) {
            val small = new Rail[Int](1000);
            val unused = new Rail[Long](9000);
            at (far) small(0) = table(0) as Int; // inherited
            val same = table;
            at (far) Console.OUT.println("shared: " + (same == table)); // shared
        }
    }

    static def dispatch(spawners:Rail[Spawner]) {
        for (spawner in spawners) spawner.spawn(); // dispatch
    }

    static def leaveEarly():Long {
        for (var round:Long = 0; ; round++) {
            finish { // left
                async {}
                if (round == 0) continue;
                if (round == 1) break;
            }
        }
        finish { // returned
            async {}
            atomic return 7;
        }
    }

    static def fail(far:Place) {
        try {
            at (far) throw new IllegalArgumentException("statement"); // throws
        } catch (thrown:IllegalArgumentException) {
            Console.OUT.println(thrown.getMessage());
        }
        try {
            val never = at (far) 1 / (here.id - far.id); // divides
        } catch (thrown:ArithmeticException) {
            Console.OUT.println("expression");
        }
        try {
            finish at (far) async throw new Exception("activity"); // dies
        } catch (thrown:MultipleExceptions) {
            Console.OUT.println(thrown.exceptions(0).getMessage());
        }
    }

    static def values(far:Place) {
        val cell = GlobalRef(new Cell[Long](41));
        val counted = new Counted();
        var index:Long = far.id;
        val large:Rail[Double]{size == 3000} = at (Place(index)) new Rail[Double](3000); // result
        val fetched = at (far) 1 + (at (cell) cell()()); // fetches
        val chosen = at (far) { // chooses
            if (counted == null) return -1;
            here.id
        };
        val later:Long;
        @Pragma(Pragma.FINISH_LOCAL) finish async later = large.size;
        Console.OUT.println(fetched + " " + chosen + " " + later + " copies: " + COPIES.get());
    }

    static def meet() {
        clocked finish for (place in Place.places()) at (place) clocked async { // clocked
            for (1..3) Clock.advanceAll(); // all advance
        }
        finish async {
            val clock = Clock.make();
            async clocked(clock) {
                System.threadSleep(100);
                clock.advance();
            }
            clock.advance(); // one advances
        }
        val flag = new Cell[Boolean](false);
        finish {
            async {
                System.threadSleep(200);
                atomic flag() = true;
            }
            when (flag()) Console.OUT.println("released"); // when
        }
        finish ateach (point in Dist.makeUnique()) {} // ateach
    }

    public static def main(arguments:Rail[String]) { // main
        val far = Place(Place.numPlaces() - 1);
        finish dispatch([new Quick() as Spawner, new Slow() as Spawner]); // awaits three
        new Derived().visit(far);
        // The C++ back end never ends a program that has jumped out of a `finish`.
        if (arguments.size > 0) Console.OUT.println(leaveEarly());
        fail(far);
        values(far);
        meet();
        System.setExitCode(3n);
    }
}
