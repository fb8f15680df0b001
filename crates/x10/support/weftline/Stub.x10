package weftline;

import x10.compiler.NoInline;
import x10.io.CustomSerialization;
import x10.io.Deserializer;
import x10.io.Serializer;

/** The other half of a Ticket. It is serialised last, and so learns the whole closure's size. */
public final class Stub implements CustomSerialization {
    val ticket:Ticket;

    public def this(ticket:Ticket) {
        this.ticket = ticket;
    }

    public def this(source:Deserializer) {
        ticket = source.readAny() as Ticket;
    }

    public def serialize(out:Serializer):void {
        out.writeAny(ticket);
        if (ticket.task == 0) return;
        Probe.cargo(ticket.task, ticket.site, Probe.REST, out.dataBytesWritten() - ticket.counted, 0);
    }

    /** If this were inlined, the closure would not capture the stub. */
    @NoInline public def close(mark:Long):void {
        Probe.close(mark);
    }
}
