package bench;

import java.util.Objects;

/** The harness's job, which arrives as system properties: one for each field of the Go type. */
record Job(String kind, boolean tuned, String brokers, String group, Topic topic) {
    record Topic(String name, int partitions, int records, int valueBytes, int headers) {}

    static Job fromProperties() {
        var topic = new Topic(
                text("Topic.Name"),
                number("Topic.Partitions"),
                number("Topic.Records"),
                number("Topic.ValueBytes"),
                number("Topic.Headers"));
        return new Job(text("Kind"), Boolean.parseBoolean(text("Tuned")), text("Brokers"), text("Group"), topic);
    }

    /** The same work under another group, so that it leaves the measured pass's offsets alone. */
    Job warmUp() {
        return new Job(kind, tuned, brokers, group + "-warm-up", topic);
    }

    private static String text(String field) {
        return Objects.requireNonNull(System.getProperty("job." + field), field);
    }

    private static int number(String field) {
        return Integer.parseInt(text(field));
    }
}
