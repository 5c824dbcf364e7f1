package bench;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.MessageListener;

/** Reads a whole topic through a record listener in a container with one consumer. */
final class Drain {
    static Map<String, Double> run(Job job) throws InterruptedException {
        var pass = new Pass(job.topic());
        return finish(container(job, pass::see), pass);
    }

    static ConcurrentMessageListenerContainer<byte[], byte[]> container(Job job, MessageListener<byte[], byte[]> listener) {
        var properties = new ContainerProperties(job.topic().name());
        properties.setMessageListener(listener);
        if (job.kind().equals("ack-record")) {
            properties.setAckMode(ContainerProperties.AckMode.RECORD);
        }

        var settings = new HashMap<String, Object>();
        settings.put("bootstrap.servers", job.brokers());
        settings.put("group.id", job.group());
        settings.put("auto.offset.reset", "earliest");
        if (job.tuned()) {
            settings.put("max.poll.records", 10_000);
            settings.put("receive.buffer.bytes", -1);
            properties.setSyncCommits(false);
        }

        var consumers = new DefaultKafkaConsumerFactory<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
        return new ConcurrentMessageListenerContainer<>(consumers, properties);
    }

    static Map<String, Double> finish(ConcurrentMessageListenerContainer<?, ?> container, Pass pass) throws InterruptedException {
        container.start();
        pass.await();
        container.stop();
        return pass.result();
    }
}
