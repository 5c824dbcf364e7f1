package interop;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.retrytopic.RetryTopicHeaders;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.messaging.handler.annotation.Header;

/** A listener that always fails, with retry topics and a dead-letter handler. */
public class AnnotatedChain {
    @RetryableTopic(
            attempts = "${attempts:3}",
            backOff = @BackOff(delayString = "${delay:}", multiplierString = "${multiplier:}", maxDelayString = "${maxDelay:}"),
            retryTopicSuffix = "${retrySuffix:}",
            dltTopicSuffix = "${dltSuffix:}",
            kafkaTemplate = "kafkaTemplate")
    @KafkaListener(topics = "${topic}", groupId = "${group}")
    public void listen(
            ConsumerRecord<byte[], byte[]> record,
            @Header(name = RetryTopicHeaders.DEFAULT_HEADER_ATTEMPTS, required = false) Integer attempt) {
        Wire.report("call", "topic", record.topic(), "attempt", attempt == null ? 1 : attempt, "at", System.currentTimeMillis());
        throw new IllegalStateException("declined by Spring");
    }

    @DltHandler
    public void dead(
            ConsumerRecord<byte[], byte[]> record,
            @Header(KafkaHeaders.ORIGINAL_TOPIC) String topic,
            @Header(KafkaHeaders.ORIGINAL_PARTITION) int partition,
            @Header(KafkaHeaders.ORIGINAL_OFFSET) long offset,
            @Header(KafkaHeaders.ORIGINAL_TIMESTAMP) long timestamp,
            @Header(KafkaHeaders.ORIGINAL_CONSUMER_GROUP) String group,
            @Header(KafkaHeaders.EXCEPTION_FQCN) String type,
            @Header(KafkaHeaders.EXCEPTION_CAUSE_FQCN) String cause,
            @Header(KafkaHeaders.EXCEPTION_MESSAGE) String message,
            @Header(KafkaHeaders.EXCEPTION_STACKTRACE) String stack,
            @Header(RetryTopicHeaders.DEFAULT_HEADER_ATTEMPTS) int nextAttempt) {
        new Failure(topic, partition, offset, timestamp, group, type, cause, message, stack, nextAttempt - 1).report(record);
    }
}
