package bench;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;

/** Checks and times one reading of a whole topic, as the Go clients' pass does. Calls of see must not overlap. */
final class Pass {
    private record Usage(long nanos, long cpuNanos) {
        static Usage now() {
            long cpu = ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
            return new Usage(System.nanoTime(), cpu);
        }
    }

    private final Job.Topic topic;
    private final long[] next;
    private final CountDownLatch done = new CountDownLatch(1);
    private int seen;
    private volatile String error;
    private Usage first;
    private Usage last;

    Pass(Job.Topic topic) {
        this.topic = topic;
        this.next = new long[topic.partitions()];
    }

    void see(ConsumerRecord<byte[], byte[]> r) {
        long want = next[r.partition()];
        if (r.offset() != want) {
            fail(r, "came in place of offset " + want);
            return;
        }
        if (!intact(r)) {
            fail(r, "has the wrong content");
            return;
        }
        next[r.partition()]++;
        seen++;
        if (seen == 1) {
            first = Usage.now();
        } else if (seen == topic.records()) {
            last = Usage.now();
            done.countDown();
        }
    }

    private boolean intact(ConsumerRecord<byte[], byte[]> r) {
        int headers = 0;
        for (Header ignored : r.headers()) {
            headers++;
        }
        return headers == topic.headers()
                && r.value().length == topic.valueBytes()
                && ByteBuffer.wrap(r.value()).getLong() == r.offset();
    }

    private void fail(ConsumerRecord<?, ?> r, String problem) {
        if (error == null) {
            error = "partition " + r.partition() + ": offset " + r.offset() + " " + problem;
        }
        done.countDown();
    }

    /** Waits for the last record, or the first wrong one. */
    void await() throws InterruptedException {
        done.await();
    }

    Map<String, Double> result() {
        if (error != null) {
            throw new IllegalStateException(error);
        }
        double timed = topic.records() - 1; // the first record starts the clock
        return Map.of(
                "rate", timed * 1e9 / (last.nanos() - first.nanos()),
                "cpu", (last.cpuNanos() - first.cpuNanos()) / timed);
    }
}
