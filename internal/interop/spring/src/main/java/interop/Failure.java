package interop;

import org.apache.kafka.clients.consumer.ConsumerRecord;

/** A dead letter's headers, as Spring has converted them. */
record Failure(
        String topic, int partition, long offset, long timestamp, String group,
        String type, String cause, String message, String stack, int attempts) {

    void report(ConsumerRecord<?, ?> letter) {
        Wire.report("dead", "in", letter.topic(),
                "topic", topic, "partition", partition, "offset", offset, "timestamp", timestamp, "group", group,
                "type", type, "cause", cause, "message", message, "stack", stack, "attempts", attempts);
    }
}
