package interop;

import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.retrytopic.RetryTopicConfiguration;
import org.springframework.kafka.retrytopic.RetryTopicConfigurationBuilder;
import org.springframework.kafka.retrytopic.SameIntervalTopicReuseStrategy;

/** Retry topics from the builder, which can take its strategies from settings as the annotation cannot. */
public class BuiltChain {
    @Bean
    static RetryTopicConfiguration retryTopics(Environment settings, KafkaTemplate<byte[], byte[]> template) {
        var builder = RetryTopicConfigurationBuilder.newInstance()
                .retryTopicSuffix(settings.getProperty("retrySuffix"))
                .dltSuffix(settings.getProperty("dltSuffix"));
        if (settings.containsProperty("attempts")) {
            builder.maxAttempts(settings.getRequiredProperty("attempts", int.class));
        }
        if (settings.containsProperty("multiplier")) {
            builder.exponentialBackoff(
                    settings.getRequiredProperty("delay", long.class),
                    settings.getRequiredProperty("multiplier", double.class),
                    settings.getRequiredProperty("maxDelay", long.class));
        } else if (settings.containsProperty("delay")) {
            builder.fixedBackOff(settings.getRequiredProperty("delay", long.class));
        }
        if (settings.containsProperty("topicPerAttempt")) {
            builder.sameIntervalTopicReuseStrategy(SameIntervalTopicReuseStrategy.MULTIPLE_TOPICS);
        }
        if (settings.containsProperty("indexSuffix")) {
            builder.suffixTopicsWithIndexValues();
        }
        return builder.create(template);
    }

    @KafkaListener(topics = "${topic}", groupId = "${group}")
    public void listen(byte[] value) {}
}
