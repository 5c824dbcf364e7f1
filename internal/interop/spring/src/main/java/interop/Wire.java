package interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.Map;

/** The lines that the test and this process exchange: URL queries, which spare it a JSON library. */
final class Wire {
    static Map<String, Object> parse(String line) {
        var fields = new HashMap<String, Object>();
        for (String field : line.split("&")) {
            String[] pair = field.split("=", 2);
            fields.put(pair[0], URLDecoder.decode(pair[1], UTF_8));
        }
        return fields;
    }

    /** Prints an event, whose fields are names and values in turn. */
    static void report(String event, Object... fields) {
        var line = new StringBuilder("event=" + event);
        for (int i = 0; i < fields.length; i += 2) {
            line.append('&').append(fields[i]).append('=').append(URLEncoder.encode(String.valueOf(fields[i + 1]), UTF_8));
        }
        System.out.println(line);
    }
}
