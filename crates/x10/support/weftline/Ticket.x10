package weftline;

import x10.compiler.NoInline;
import x10.io.CustomSerialization;
import x10.io.Deserializer;
import x10.io.Serializer;

/**
 * An activity's id, which its closure captures.
 *
 * It is the first thing of the closure that is serialised. It then writes the captured variables
 * itself, noting where each ends, so that the closure's own fields are only references back. Each
 * object is still serialised once, and what is measured is what is sent.
 *
 * Its stub is serialised last, and so learns the whole closure's size. That is of this class too,
 * since the Java back end looks up each class of each message by its name.
 */
public final class Ticket implements CustomSerialization {
    public static val VISIT = 0;
    public static val SPAWN = 1;
    public static val UNCOUNTED = 2;
    public static val EACH = 3;
    /** What a stub begins with. */
    static val STUB = -1 << 32;

    val site:Long;
    val mode:Long;
    val variables:Rail[Any];
    /** In a stub, its ticket. */
    val whole:Ticket;
    /** In a copy, the activity that it was sent for. An `ateach` sends a copy on. */
    val sentTask:Long;
    val sentChain:Long;
    /** The activity that it was last issued for. */
    var task:Long = 0;
    var chain:Long = 0;
    var mark:Long = 0;
    /** How many bytes the variables took. */
    var counted:Long = 0;

    public def this(site:Long, mode:Long, variables:Rail[Any]) {
        this.site = site;
        this.mode = mode;
        this.variables = variables;
        whole = null;
        sentTask = 0;
        sentChain = 0;
    }

    /** Makes a ticket's stub. */
    public def this(ticket:Ticket) {
        site = 0;
        mode = VISIT;
        variables = null;
        whole = ticket;
        sentTask = 0;
        sentChain = 0;
    }

    public def this(source:Deserializer) {
        val head = Probe.read(source);
        val isStub = head == STUB;
        site = head >> 32;
        mode = head & 3;
        whole = isStub ? source.readAny() as Ticket : null;
        val id = isStub ? 0 : Probe.read(source);
        val calls = isStub ? 0 : Probe.read(source);
        sentTask = id;
        sentChain = calls;
        val copies = new Rail[Any]((head & 0xffffffff) >> 2);
        for (index in 0..(copies.size - 1)) copies(index) = source.readAny();
        variables = copies;
        // What an `ateach` sends to a place only starts the points there.
        if ((head & 3) == EACH) Probe.close(Probe.ask(Probe.BEGIN, id, calls));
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
        if (whole != null) {
            Probe.write(out, STUB);
            out.writeAny(whole);
            if (whole.task == 0) return;
            Probe.cargo(whole.task, whole.site, Probe.REST, out.dataBytesWritten() - whole.counted, 0);
            return;
        }
        issue();
        val count = (task == 0 || variables == null) ? 0 : variables.size;
        Probe.write(out, (site << 32) | (count << 2) | mode);
        Probe.write(out, task);
        Probe.write(out, chain);
        counted = 0;
        for (index in 0..(count - 1)) {
            val plain = width(variables(index));
            val start = out.dataBytesWritten() as Long;
            out.writeAny(plain == 0 ? variables(index) : null);
            val bytes = plain == 0 ? out.dataBytesWritten() - start : plain;
            counted += bytes;
            Probe.cargo(task, site, index, bytes, Probe.digest(out, start, bytes));
        }
    }

    /** The bytes of a common number, or 0. A closure holds those by value, and writes them itself. */
    static def width(value:Any):Long {
        if (value instanceof Long || value instanceof Double) return 8;
        return (value instanceof Int || value instanceof Float) ? 4 : 0;
    }

    public def begin():Long {
        if (mode == VISIT) return Probe.ask(Probe.ARRIVE, sentTask, sentChain);
        if (sentTask == 0) return Probe.ask(Probe.BEGIN, task, chain);
        if (mode != EACH) return Probe.ask(Probe.BEGIN, sentTask, sentChain);
        val point = Probe.call(Probe.SPAWN_FROM, site, sentTask, sentChain, 0);
        return Probe.ask(Probe.BEGIN, point, Probe.ask(Probe.CHAIN, 0, 0));
    }

    /** If this were inlined, the closure would not capture the stub. */
    @NoInline public def close(mark:Long):void {
        Probe.close(mark);
    }

    /** Says that a visit is over. */
    public def back():void {
        Probe.close(mark);
    }
}
