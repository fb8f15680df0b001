/** Activities that write to a `var` of their method, well after the statement that began them is over. */
public class Vars {
    static def late(value:Long):Long {
        System.threadSleep(30);
        return value;
    }

    static def plain():Long {
        var value:Long = 1;
        finish async value = late(2);
        return value;
    }

    static def finishes():Long {
        var value:Long = 1;
        finish async {
            value = 2;
            finish async value = late(3);
        }
        return value;
    }

    static def sums():Long {
        var sum:Long = 0;
        finish for (term in 1..5) async {
            val part = late(term);
            atomic sum += part;
        }
        return sum;
    }

    static def initialises():Long {
        var one:Long = 0;
        val other:Long;
        finish {
            async one = late(1);
            async other = late(3);
        }
        return one + other;
    }

    static def throwing():Long {
        var value:Long = 5;
        try {
            finish {
                async late(value);
                throw new Exception();
            }
        } catch (thrown:MultipleExceptions) {
            return value;
        }
    }

    static def jumps(leaves:Boolean):Long {
        var value:Long = 1;
        finish {
            if (leaves) return 0;
            async value = late(6);
        }
        return value;
    }

    public static def main(arguments:Rail[String]) {
        val first = plain() + " " + finishes() + " " + sums() + " " + initialises();
        Console.OUT.println(first + " " + throwing() + " " + jumps(arguments.size > 0));
    }
}
