package interop;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.FixedBackOff;

/** A listener that always fails, with attempts in place and then a dead letter. */
public class DeadLettering {
    @Bean
    static DefaultErrorHandler errorHandler(KafkaTemplate<byte[], byte[]> template, @Value("${attempts}") int attempts) {
        return new DefaultErrorHandler(new DeadLetterPublishingRecoverer(template), new FixedBackOff(0, attempts - 1));
    }

    @KafkaListener(topics = "${topic}", groupId = "${group}")
    public void listen(ConsumerRecord<byte[], byte[]> record) {
        throw new IllegalStateException("declined by Spring");
    }
}
