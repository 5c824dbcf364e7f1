package interop;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.messaging.handler.annotation.Header;

/** Reads the dead letters that did not come through retry topics. */
public class DeadLetterReader {
    @KafkaListener(topics = "${topic}", groupId = "${group}")
    public void listen(
            ConsumerRecord<byte[], byte[]> record,
            @Header(KafkaHeaders.DLT_ORIGINAL_TOPIC) String topic,
            @Header(KafkaHeaders.DLT_ORIGINAL_PARTITION) int partition,
            @Header(KafkaHeaders.DLT_ORIGINAL_OFFSET) long offset,
            @Header(KafkaHeaders.DLT_ORIGINAL_TIMESTAMP) long timestamp,
            @Header(KafkaHeaders.DLT_ORIGINAL_CONSUMER_GROUP) String group,
            @Header(KafkaHeaders.DLT_EXCEPTION_FQCN) String type,
            @Header(KafkaHeaders.DLT_EXCEPTION_CAUSE_FQCN) String cause,
            @Header(KafkaHeaders.DLT_EXCEPTION_MESSAGE) String message,
            @Header(KafkaHeaders.DLT_EXCEPTION_STACKTRACE) String stack,
            @Header(KafkaHeaders.DELIVERY_ATTEMPT) int attempts) {
        new Failure(topic, partition, offset, timestamp, group, type, cause, message, stack, attempts).report(record);
    }
}
