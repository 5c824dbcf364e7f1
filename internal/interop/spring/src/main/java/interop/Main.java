package interop;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;

/** Starts a service for each line of standard input, and stops them all when it closes. */
public final class Main {
    public static void main(String[] args) {
        try (var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            var services = new ArrayList<Service>();
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                services.add(new Service(Wire.parse(line)));
            }
            services.forEach(Service::stop);
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1); // a container's threads would keep the process alive
        }
    }
}
