package bench;

import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.FixedBackOff;

/** Drain, where 1% of the records fail three times and become dead letters. */
final class Failures {
    private static final int ATTEMPTS = 3;

    private final Pass pass;
    private final long[] lastFailed;
    private int failed;

    private Failures(Job job) {
        pass = new Pass(job.topic());
        lastFailed = new long[job.topic().partitions()];
    }

    static Map<String, Double> run(Job job) throws InterruptedException {
        var producers = new DefaultKafkaProducerFactory<>(
                Map.<String, Object>of("bootstrap.servers", job.brokers()), new ByteArraySerializer(), new ByteArraySerializer());
        var recoverer = new DeadLetterPublishingRecoverer(
                new KafkaTemplate<>(producers), (r, cause) -> new TopicPartition(job.group() + "-dlt", r.partition()));

        var work = new Failures(job);
        var container = Drain.container(job, work::handle);
        container.setCommonErrorHandler(new DefaultErrorHandler(recoverer, new FixedBackOff(0, ATTEMPTS - 1)));
        var result = Drain.finish(container, work.pass);
        producers.destroy();

        int partitions = job.topic().partitions();
        int want = ATTEMPTS * partitions * ((job.topic().records() / partitions + 49) / 100);
        if (work.failed != want) {
            throw new IllegalStateException(work.failed + " attempts failed, want " + want);
        }
        return result;
    }

    private void handle(ConsumerRecord<byte[], byte[]> r) {
        boolean fails = r.offset() % 100 == 50;
        if (!fails || lastFailed[r.partition()] != r.offset()) {
            pass.see(r);
        }
        if (fails) {
            lastFailed[r.partition()] = r.offset();
            failed++;
            throw new IllegalStateException("declined");
        }
    }
}
