import x10.compiler.Profile;
import x10.xrx.Runtime;

/** Prints how many bytes X10 itself counts for a visit, an activity that is sent, and a visit to here. */
public class Sizes {
    static def use(values:Rail[Long], scale:Double) {
        values(0) += scale as Long;
    }

    public static def main(arguments:Rail[String]) {
        val values = new Rail[Long](100);
        val scale = arguments.size as Double;
        val visit = new Runtime.Profile();
        val sent = new Runtime.Profile();
        val stay = new Runtime.Profile();
        @Profile(visit) at (Place(1)) use(values, scale);
        finish @Profile(sent) at (Place(1)) async use(values, scale);
        @Profile(stay) at (here) use(values, scale);
        Console.OUT.println(visit.bytes + " " + sent.bytes + " " + stay.bytes);
    }
}
