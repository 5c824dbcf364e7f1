package interop;

import java.util.List;
import java.util.Map;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;

/** One Spring application. It reports all its containers, but starts only those of the topics in "consume". */
final class Service {
    private final AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();

    Service(Map<String, Object> settings) throws ClassNotFoundException {
        context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("test", settings));
        context.register(Clients.class, Class.forName("interop." + settings.get("listener")));
        context.refresh();

        var consume = List.of(context.getEnvironment().getProperty("consume", "").split(","));
        for (var container : context.getBean(KafkaListenerEndpointRegistry.class).getListenerContainers()) {
            String topic = container.getContainerProperties().getTopics()[0];
            Wire.report("container", "main", settings.get("topic"), "topic", topic, "group", container.getGroupId());
            if (consume.contains(topic)) {
                container.start();
            }
        }
        Wire.report("started", "topic", settings.get("topic"));
    }

    void stop() {
        context.close();
    }
}
