/**
 * Heat spreads over a plate whose top edge is hot. Each place has a band of rows.
 *
 * `relax` sends the step's weight to each place by a field of `this`, and so copies the whole
 * object, with its history. `weftline explain` names it. With the argument `fixed` it does not.
 */
public class Heat {
    static val WIDTH = 256;
    static val ROWS = 64;
    static val STEPS = 12;

    /** A place's rows, between the two that it borrows from its neighbours. */
    static class Band {
        var now:Rail[Double] = new Rail[Double]((ROWS + 2) * WIDTH);
        var next:Rail[Double] = new Rail[Double]((ROWS + 2) * WIDTH);

        def row(index:Long) = new Rail[Double](WIDTH, (column:Long) => now(index * WIDTH + column));

        def borrow(index:Long, values:Rail[Double]) {
            Rail.copy(values, 0, now, index * WIDTH, WIDTH);
        }

        def sweep(first:Long, last:Long, weight:Double) {
            for (cell in (first * WIDTH)..((last + 1) * WIDTH - 1)) {
                val column = cell % WIDTH;
                if (column == 0 || column == WIDTH - 1) continue;
                val around = now(cell - 1) + now(cell + 1) + now(cell - WIDTH) + now(cell + WIDTH);
                next(cell) = now(cell) + weight * (around - 4 * now(cell));
            }
        }

        def step(weight:Double) {
            finish {
                async sweep(1, ROWS / 2, weight);
                sweep(ROWS / 2 + 1, ROWS, weight);
            }
            val before = now;
            now = next;
            next = before;
        }
    }

    val bands = PlaceLocalHandle.make[Band](Place.places(), () => new Band());
    val history = new Rail[Double](500000);
    var weight:Double = 0.25;

    static def exchange(bands:PlaceLocalHandle[Band]) {
        finish for (place in Place.places()) at (place) async {
            val band = bands();
            if (here.id == 0) band.borrow(0, new Rail[Double](WIDTH, 100.0));
            else band.borrow(0, at (Place(here.id - 1)) bands().row(ROWS));
            if (here.id + 1 < Place.numPlaces()) {
                band.borrow(ROWS + 1, at (Place(here.id + 1)) bands().row(1));
            }
        }
    }

    def relax() {
        finish for (place in Place.places()) at (place) async bands().step(weight);
    }

    static def relax(bands:PlaceLocalHandle[Band], weight:Double) {
        finish for (place in Place.places()) at (place) async bands().step(weight);
    }

    public static def main(arguments:Rail[String]) {
        val heat = new Heat();
        val bands = heat.bands;
        for (step in 1..STEPS) {
            exchange(bands);
            if (arguments.size > 0) relax(bands, heat.weight);
            else heat.relax();
            heat.history(step) = bands().now(WIDTH + WIDTH / 2);
        }
        Console.OUT.println("beneath the hot edge: " + heat.history(STEPS));
    }
}
