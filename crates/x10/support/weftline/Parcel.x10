package weftline;

import x10.io.CustomSerialization;
import x10.io.Deserializer;
import x10.io.Serializer;

/** The value of an `at` expression on its way back, which is measured as it is serialised. */
public final class Parcel[T] implements CustomSerialization {
    val ticket:Ticket;
    public val value:T;

    public def this(ticket:Ticket, value:T) {
        this.ticket = ticket;
        this.value = value;
    }

    public def this(source:Deserializer) {
        ticket = null;
        value = source.readAny() as T;
    }

    public def serialize(out:Serializer):void {
        val start = out.dataBytesWritten() as Long;
        out.writeAny(value);
        if (ticket.sentTask == 0) return;
        val end = out.dataBytesWritten() as Long;
        val digest = Probe.digest(out, start, end - start);
        Probe.cargo(ticket.sentTask, ticket.site, Probe.RESULT, end - start, digest);
    }
}
