import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.net.InetSocketAddress;
import java.security.*;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.*;
import javax.crypto.*;
import javax.crypto.spec.PBEKeySpec;
import org.apache.kafka.clients.ClientUtils;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.utils.*;

/** Takes one order a line, as JSON: to log in with Kafka's own client, or to write a store. */
public class Client {
    public static void main(String[] args) throws Exception {
        ObjectMapper json = new ObjectMapper();
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = orders.readLine()) != null; ) {
            JsonNode order = json.readTree(line);
            Properties before = (Properties) System.getProperties().clone();
            order.path("System").fields().forEachRemaining(p -> System.setProperty(p.getKey(), p.getValue().asText()));
            javax.security.auth.login.Configuration.setConfiguration(null);
            Map<String, Object> answer = new HashMap<>();
            try {
                if (order.has("Properties")) logIn(order);
                else if (order.has("Cipher")) answer.put("Data", encrypt(order));
                else answer.put("Data", store(order));
            } catch (Exception e) {
                answer.put("Error", e + ": " + e.getCause());
            }
            System.setProperties(before);
            System.out.write(json.writeValueAsBytes(answer));
            System.out.println();
        }
        System.exit(0);
    }

    static void logIn(JsonNode order) throws Exception {
        Properties properties = Utils.loadProps(order.get("Properties").asText());
        properties.putIfAbsent("bootstrap.servers", "127.0.0.1:1");
        String allowed = "org.apache.kafka.sasl.oauthbearer.allowed.";
        System.setProperty(allowed + "urls", properties.getProperty("sasl.oauthbearer.token.endpoint.url", ""));
        System.setProperty(allowed + "files", String.join(",", properties.stringPropertyNames().stream()
            .filter(key -> key.endsWith(".file")).map(properties::getProperty).toList()));
        LogContext log = new LogContext();
        var channels = ClientUtils.createChannelBuilder(new AdminClientConfig(properties), Time.SYSTEM, log);
        try (Metrics metrics = new Metrics(); Selector selector = new Selector(-1, metrics, Time.SYSTEM, "test", channels, log)) {
            selector.connect("1", new InetSocketAddress(order.get("Host").asText(), order.get("Port").asInt()), -1, -1);
            while (!selector.isChannelReady("1")) {
                selector.poll(100);
                if (selector.disconnected().containsKey("1")) throw new IOException("no login", selector.disconnected().get("1").exception());
            }
        }
    }

    static byte[] store(JsonNode order) throws Exception {
        KeyStore store = KeyStore.getInstance(order.get("Type").asText());
        store.load(null, null);
        for (JsonNode entry : order.get("Entries")) {
            String alias = entry.get("Alias").asText();
            Certificate cert = CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(entry.get("Cert").binaryValue()));
            if (entry.get("Key").isNull()) store.setCertificateEntry(alias, cert);
            else store.setKeyEntry(alias, KeyFactory.getInstance(cert.getPublicKey().getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(entry.get("Key").binaryValue())),
                order.get("KeyPassword").asText().toCharArray(), new Certificate[] {cert});
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        store.store(out, order.get("Password").asText().toCharArray());
        return out.toByteArray();
    }

    static byte[] encrypt(JsonNode order) throws Exception {
        String name = order.get("Cipher").asText();
        Cipher cipher = Cipher.getInstance(name);
        cipher.init(Cipher.ENCRYPT_MODE, SecretKeyFactory.getInstance(name).generateSecret(new PBEKeySpec(order.get("Password").asText().toCharArray())));
        return new EncryptedPrivateKeyInfo(cipher.getParameters(), cipher.doFinal(order.get("Key").binaryValue())).getEncoded();
    }
}
