package weftline;

import x10.compiler.Native;
import x10.compiler.NativeCPPInclude;
import x10.io.Deserializer;
import x10.io.Serializer;
import x10.xrx.Runtime;

/**
 * The way to Weftline's recorder, from both back ends. Outside `weftline run` nothing is recorded.
 * A method that returns a mark begins something, and `close` ends it.
 */
@NativeCPPInclude("weftline_x10.h")
public final class Probe {
    // What the recorder can be asked. A code never changes its meaning.
    static val START = 0n;
    static val LETTER = 1n;
    static val SITE = 2n;
    static val RULES = 3n;
    static val SPAWN = 4n;
    static val SPAWN_FROM = 5n;
    static val TASK = 6n;
    static val CHAIN = 7n;
    static val BEGIN = 8n;
    static val DEPART = 9n;
    static val ARRIVE = 10n;
    static val CARGO = 11n;
    static val CALL = 12n;
    static val FINISH = 13n;
    static val AWAIT = 14n;
    static val WAIT = 15n;
    static val ADVANCE = 16n;
    static val CLOSE = 17n;

    /** Stand for the variable of a cargo that has none. */
    static val REST = -1;
    static val RESULT = -2;
    /** Smaller copies are not compared. */
    static val LEAST_COMPARED = 1024;

    static val ON:Boolean = start();
    static val STREAM:Any = streamField();

    @Native("c++", "weftline_x10::call(#code, #a, #b, #c, #d)")
    static native def call(code:Int, a:Long, b:Long, c:Long, d:Long):Long;

    @Native("c++", "weftline_x10::load()")
    static def load():Boolean {
        @Native("java", "try { for (java.lang.String path : java.lang.System.getenv(\"LD_PRELOAD\").split(\"[: ]\")) { if (path.endsWith(\"/libweftline.so\")) { java.lang.System.load(path); return true; } } } catch (java.lang.Throwable absent) { }")
        {}
        return false;
    }

    // `writeAny` would box a number, and look it up among the objects that it has written.
    @Native("c++", "(#out)->FMGL(__NATIVE_FIELD__)->write((x10_long) (#value))")
    static def write(out:Serializer, value:Long):void {
        @Native("java", "try { out.__NATIVE_FIELD__.write(value); } catch (java.io.IOException failure) { throw new x10.io.SerializationException(failure); }")
        {}
    }

    @Native("c++", "(#source)->FMGL(__NATIVE_FIELD__)->read<x10_long>()")
    static def read(source:Deserializer):Long {
        @Native("java", "try { if (source != null) return source.__NATIVE_FIELD__.readLong(); } catch (java.io.IOException failure) { throw new x10.io.SerializationException(failure); }")
        {}
        return 0;
    }

    /** How many bytes of a message are still to be read. */
    @Native("c++", "((x10_long) ((#source)->FMGL(__NATIVE_FIELD__)->getLen() - (#source)->FMGL(__NATIVE_FIELD__)->consumed()))")
    static def unread(source:Deserializer):Long {
        @Native("java", "try { return ((java.io.InputStream) ((java.lang.reflect.Field) get$STREAM()).get(source.__NATIVE_FIELD__)).available(); } catch (java.lang.Exception unknown) { }")
        {}
        return 0;
    }

    /** The Java back end's deserialiser has its stream in a field that is not public. */
    static def streamField():Any {
        @Native("java", "try { java.lang.reflect.Field field = x10.serialization.X10JavaDeserializer.class.getDeclaredField(\"in\"); field.setAccessible(true); return field; } catch (java.lang.Exception absent) { }")
        {}
        return null;
    }

    /** The same for the same bytes, of those written so far. */
    static def digest(out:Serializer, start:Long, size:Long):Long = size < LEAST_COMPARED ? 0 : checksum(out, start, size);

    @Native("c++", "weftline_x10::digest((#out)->FMGL(__NATIVE_FIELD__)->borrow() + (#start), #size)")
    static def checksum(out:Serializer, start:Long, size:Long):Long {
        @Native("java", "try { java.util.zip.CRC32 sum = new java.util.zip.CRC32(); sum.update(out.toRail().getByteArray(), (int) start, (int) size); return sum.getValue() + 1; } catch (java.lang.RuntimeException streamed) { }")
        {}
        return 0;
    }

    @Native("c++", "::x10::xrx::Runtime::activity()->clockPhases()")
    @Native("java", "x10.xrx.Runtime.activity().clockPhases()")
    static native def clocks():Clock.ClockPhases;

    // What the compiler makes of a `finish`. The type of its state is not public.
    @Native("c++", "reinterpret_cast< ::x10::lang::Any*>(::x10::xrx::Runtime::startFinish())")
    @Native("java", "x10.xrx.Runtime.startFinish()")
    static native def startFinish():Any;

    @Native("c++", "::x10::xrx::Runtime::stopFinish(reinterpret_cast< ::x10::xrx::FinishState*>(#state))")
    @Native("java", "x10.xrx.Runtime.stopFinish((x10.xrx.FinishState) #state)")
    static native def stopFinish(state:Any):void;

    static def start():Boolean {
        if (!load()) return false;
        Sites.define();
        return call(START, here.id, Place.numPlaces(), 0, 0) != 0;
    }

    /** Passes on a text of ASCII, and says what it is. */
    static def define(code:Int, text:String):void {
        for (var index:Int = 0n; index < text.length(); index++) {
            call(LETTER, text.charAt(index).ord() as Long, 0, 0, 0);
        }
        call(code, 0, 0, 0, 0);
    }

    static def ask(code:Int, a:Long, b:Long):Long = ON ? call(code, a, b, 0, 0) : 0;

    static def cargo(task:Long, site:Long, variable:Long, bytes:Long, digest:Long):void {
        if (ON) call(CARGO, task, (site << 32) | (variable & 0xffffffff), bytes, digest);
    }

    public static def root(site:Long):Long = Ticket.spawn(site, false).begin();

    public static def enter(site:Long):Long = ask(CALL, site, 0);

    public static def beginFinish(site:Long):Long = ask(FINISH, site, 0);

    public static def awaitFinish():void {
        ask(AWAIT, 0, 0);
    }

    /**
     * For a `finish` that is left by a jump, where nothing can be put after it. This begins another
     * inside it, and returns what waits for that one and hands on its exceptions.
     */
    public static def beginInnerFinish(site:Long):() => void {
        if (!ON) return () => {};
        val mark = beginFinish(site);
        val inner = startFinish();
        return () => {
            awaitFinish();
            try {
                stopFinish(inner);
            } catch (thrown:MultipleExceptions) {
                for (one in thrown.exceptions) Runtime.pushException(one);
            }
            close(mark);
        };
    }

    public static def block(site:Long):Long = ask(WAIT, site, 0);

    /** `receiver` may be anything that has a method `advance`. */
    public static def advance(site:Long, receiver:Any):Long {
        if (!ON || !(receiver instanceof Clock)) return 0;
        val clock = receiver as Clock;
        if (!clock.registered()) return 0;
        return call(ADVANCE, site, clock.hashCode() as Long, clock.phase() as Long, 0);
    }

    /** Of several clocks, one stands for all. */
    public static def advanceAll(site:Long):Long {
        if (!ON) return 0;
        var first:Clock = null;
        for (clock in clocks().keySet()) {
            if (first == null || clock.hashCode() < first.hashCode()) first = clock;
        }
        return advance(site, first);
    }

    public static def close(mark:Long):void {
        if (mark != 0) call(CLOSE, mark, 0, 0, 0);
    }

    /** Ends a call that gives a value. */
    public static def after[T](mark:Long, value:T) {
        close(mark);
        return value;
    }

    /** Lets the place of an `at` expression be worked out where it stands. */
    public static def with[T](place:Place, visit:(Place) => T) = visit(place);

    public static def parcel[T](ticket:Ticket, value:T) = new Parcel[T](ticket, value);
}
