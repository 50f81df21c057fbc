import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topics as a managed broker would. The start of a topic's name chooses the vendor. */
public class VendorPolicy implements CreateTopicPolicy {
    private static final Set<String> SERVERLESS = Set.of(
        "cleanup.policy", "compression.type", "max.message.bytes", "message.timestamp.type",
        "retention.bytes", "retention.ms");

    public void validate(RequestMetadata topic) {
        Map<String, String> config = topic.configs();
        if (topic.topic().startsWith("confluent")) {
            Short replicas = topic.replicationFactor();
            require(replicas == null || replicas == 3, "Topic replication factor must be 3");
            bound(config, "segment.bytes", 50 << 20, 1 << 30);
            bound(config, "segment.ms", 14_400_000, Long.MAX_VALUE);
            bound(config, "min.insync.replicas", 1, 2);
        } else if (topic.topic().startsWith("serverless")) {
            config.keySet().forEach(name -> require(SERVERLESS.contains(name), name + " is fixed"));
        } else if (topic.topic().startsWith("hubs")) {
            bound(config, "retention.ms", 1, 90 * 86_400_000L);
        }
    }

    private static void bound(Map<String, String> config, String name, long least, long most) {
        long value = Long.parseLong(config.getOrDefault(name, Long.toString(least)));
        require(least <= value && value <= most, name + " is out of bounds");
    }

    private static void require(boolean condition, String message) {
        if (!condition) throw new PolicyViolationException(message);
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
