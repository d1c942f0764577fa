import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.schema.GenericRecord;
import org.apache.pulsar.client.api.schema.GenericSchema;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.KeyValueEncodingType;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.schema.SchemaType;

/**
 * Sends messages with Pulsar's Java client. Each line of input is a JSON array of them, and is answered once the
 * broker has them all. A message has a topic, a key and a value: text, or with an encoding, the records of a KeyValue.
 */
public class Produce {
  static final Map<String, Producer<?>> producers = new HashMap<>();
  static final Map<String, GenericSchema<GenericRecord>> schemas = new HashMap<>();
  static PulsarClient client;

  public static void main(String[] args) throws Exception {
    client = PulsarClient.builder().serviceUrl(args[0]).build();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String line; (line = input.readLine()) != null; ) {
        var sent = new ArrayList<CompletableFuture<?>>();
        for (JsonNode message : new ObjectMapper().readTree(line)) {
          sent.add(message.has("encoding") ? sendKeyValue(message) : sendText(message));
        }
        sent.forEach(CompletableFuture::join);
        System.out.println("sent");
      }
    } finally {
      client.shutdown();
    }
  }

  static CompletableFuture<?> sendText(JsonNode message) throws Exception {
    var value = message.get("value").isNull() ? null : message.get("value").asText().getBytes(StandardCharsets.UTF_8);
    return producer(message, Schema.BYTES).newMessage().key(message.get("key").asText()).value(value).sendAsync();
  }

  static CompletableFuture<?> sendKeyValue(JsonNode message) throws Exception {
    var keys = avro(message.get("key_schema"));
    var values = avro(message.get("value_schema"));
    var schema = Schema.KeyValue(keys, values, KeyValueEncodingType.valueOf(message.get("encoding").asText()));
    var pair = new KeyValue<>(record(keys, message.get("key")), record(values, message.get("value")));
    return producer(message, schema).newMessage().value(pair).sendAsync();
  }

  @SuppressWarnings("unchecked")
  static <T> Producer<T> producer(JsonNode message, Schema<T> schema) throws Exception {
    var topic = message.get("topic").asText();
    var name = topic + message.get("value_schema");
    if (!producers.containsKey(name)) {
      var batched = message.path("batched").asBoolean(true);
      producers.put(name, client.newProducer(schema).topic(topic).enableBatching(batched).blockIfQueueFull(true).create());
    }
    return (Producer<T>) producers.get(name);
  }

  static GenericSchema<GenericRecord> avro(JsonNode definition) {
    return schemas.computeIfAbsent(definition.toString(), text -> Schema.generic(
        SchemaInfo.builder().name("row").type(SchemaType.AVRO).schema(text.getBytes(StandardCharsets.UTF_8)).build()));
  }

  static GenericRecord record(GenericSchema<GenericRecord> schema, JsonNode row) {
    if (row.isNull()) {
      return null;
    }
    var builder = schema.newRecordBuilder();
    row.properties().forEach(field -> {
      var value = field.getValue();
      builder.set(field.getKey(), value.isNumber() ? (Object) value.asLong() : value.textValue());
    });
    return builder.build();
  }
}
