package weftline;

import x10.io.CustomSerialization;
import x10.io.Deserializer;
import x10.io.Serializer;

/**
 * An activity's id, which its closure captures.
 *
 * It is the first thing of the closure that is serialised. It then writes the captured variables
 * itself, noting where each ends, so that the closure's own fields are only references back. Each
 * object is still serialised once, and what is measured is what is sent.
 * The copy that arrives learns the whole closure's size from what is left of the message.
 */
public final class Ticket implements CustomSerialization {
    public static val VISIT = 0;
    public static val SPAWN = 1;
    public static val UNCOUNTED = 2;
    public static val EACH = 3;

    val site:Long;
    val mode:Long;
    val variables:Rail[Any];
    /** In a copy, the activity that it was sent for. An `ateach` sends a copy on. */
    val sentTask:Long;
    val sentChain:Long;
    /** In a copy, how many bytes of its message came from no variable. */
    val rest:Long;
    /** The activity that it was last issued for. */
    var task:Long = 0;
    var chain:Long = 0;
    var mark:Long = 0;

    public def this(site:Long, mode:Long, variables:Rail[Any]) {
        this.site = site;
        this.mode = mode;
        this.variables = variables;
        sentTask = 0;
        sentChain = 0;
        rest = 0;
    }

    public def this(source:Deserializer) {
        val head = Probe.read(source);
        val id = Probe.read(source);
        val calls = Probe.read(source);
        val count = (head & 0xffffffff) >> 2;
        val isSentOn = (head & 3) == EACH;
        val copies = isSentOn ? new Rail[Any](count, (Long) => source.readAny()) : null;
        if (!isSentOn) for (1..count) source.readAny();
        val uncounted = Probe.read(source) + Probe.unread(source);
        site = head >> 32;
        mode = head & 3;
        variables = copies;
        sentTask = id;
        sentChain = calls;
        rest = uncounted;
        // What an `ateach` sends to a place only starts the points there.
        if (isSentOn) Probe.close(arrive(Probe.BEGIN, id, calls, uncounted));
    }

    /** Runs an activity that was sent, and notes what else came with it. */
    static def arrive(code:Int, task:Long, chain:Long, rest:Long):Long {
        val mark = Probe.ask(code, task, chain);
        Probe.cargo(task, 0, Probe.REST, rest, 0);
        return mark;
    }

    /** For an `async` that stays at its place. */
    public static def spawn(site:Long, isUncounted:Boolean):Ticket {
        val ticket = new Ticket(site, isUncounted ? UNCOUNTED : SPAWN, null);
        ticket.issue();
        return ticket;
    }

    def issue():void {
        if (mode == VISIT) {
            mark = Probe.ask(Probe.DEPART, site, 0);
            task = Probe.ask(Probe.TASK, 0, 0);
        } else if (sentTask != 0) {
            task = Probe.call(Probe.SPAWN_FROM, site, sentTask, sentChain, 0);
        } else {
            task = Probe.ask(Probe.SPAWN, site, mode == UNCOUNTED ? 1 : 0);
        }
        chain = Probe.ask(Probe.CHAIN, 0, 0);
    }

    public def serialize(out:Serializer):void {
        issue();
        val count = (task == 0 || variables == null) ? 0 : variables.size;
        Probe.write(out, (site << 32) | (count << 2) | mode);
        Probe.write(out, task);
        Probe.write(out, chain);
        var counted:Long = 0;
        for (index in 0..(count - 1)) {
            val plain = width(variables(index));
            val start = out.dataBytesWritten() as Long;
            out.writeAny(plain == 0 ? variables(index) : null);
            val bytes = plain == 0 ? out.dataBytesWritten() - start : plain;
            counted += bytes;
            Probe.cargo(task, site, index, bytes, Probe.digest(out, start, bytes));
        }
        // With the 8 bytes of this number.
        Probe.write(out, out.dataBytesWritten() + 8 - counted);
    }

    /** The bytes of a common number, or 0. A closure holds those by value, and writes them itself. */
    static def width(value:Any):Long {
        if (value instanceof Long || value instanceof Double) return 8;
        return (value instanceof Int || value instanceof Float) ? 4 : 0;
    }

    public def begin():Long {
        if (mode == VISIT) return arrive(Probe.ARRIVE, sentTask, sentChain, rest);
        if (sentTask == 0) return Probe.ask(Probe.BEGIN, task, chain);
        if (mode != EACH) return arrive(Probe.BEGIN, sentTask, sentChain, rest);
        val point = Probe.call(Probe.SPAWN_FROM, site, sentTask, sentChain, 0);
        return Probe.ask(Probe.BEGIN, point, Probe.ask(Probe.CHAIN, 0, 0));
    }

    /** Says that a visit is over. */
    public def back():void {
        Probe.close(mark);
    }
}
