import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Holds each topic to the limits of the service that its name starts with. */
public class Limits implements CreateTopicPolicy, AlterConfigPolicy {
    private static final long MIB = 1024 * 1024, HOUR = 3_600_000, NONE = Long.MAX_VALUE;
    private static final Set<String> SERVERLESS = Set.of(
        "cleanup.policy", "compression.type", "max.message.bytes", "message.timestamp.type",
        "message.timestamp.difference.max.ms", "retention.bytes", "retention.ms");

    public void validate(CreateTopicPolicy.RequestMetadata request) {
        request.configs().forEach((name, value) -> check(request.topic(), name, value));
    }

    public void validate(AlterConfigPolicy.RequestMetadata request) {
        request.configs().forEach((name, value) -> check(request.resource().name(), name, value));
    }

    private static void check(String topic, String name, String value) {
        if (topic.startsWith("confluent")) {
            switch (name) {
                case "max.message.bytes" -> within(name, value, 0, 8 * MIB, true);
                case "segment.bytes" -> within(name, value, 50 * MIB, 1024 * MIB, true);
                case "segment.ms" -> within(name, value, 4 * HOUR, NONE, true);
                default -> { }
            }
        } else if (topic.startsWith("serverless")) {
            if (!SERVERLESS.contains(name)) {
                throw new InvalidConfigurationException(name + " cannot be set here");
            } else if (name.equals("max.message.bytes")) {
                within(name, value, 0, 8 * MIB, false);
            }
        } else if (name.equals("retention.ms")) {
            within(name, value, 0, 24 * HOUR, false);
        }
    }

    private static void within(String name, String value, long least, long most, boolean told) {
        long number = Long.parseLong(value);
        if (number < least || number > most) {
            String range = told ? least + " to " + most : "the plan's range";
            throw new PolicyViolationException(name + " of " + value + " is outside " + range);
        }
    }

    public void configure(Map<String, ?> settings) { }

    public void close() { }
}
