import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.lang.management.ManagementFactory;
import java.security.KeyFactory;
import java.security.SecureRandom;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.X509EncodedKeySpec;
import java.util.HexFormat;
import java.util.SplittableRandom;
import org.bouncycastle.pqc.crypto.ntru.*;
import org.bouncycastle.pqc.crypto.util.PrivateKeyFactory;
import org.bouncycastle.pqc.crypto.util.PublicKeyFactory;
import org.bouncycastle.pqc.jcajce.provider.BouncyCastlePQCProvider;
import org.bouncycastle.util.io.pem.PemReader;

/** Answers each line of standard input, "COMMAND SET ARGUMENT...", with one line. */
public class BouncyCastle {
  static final HexFormat HEX = HexFormat.of();

  /** Seeded for the tests, and so cheap that the benchmark charges nothing for randomness. */
  static final SecureRandom RANDOM =
      new SecureRandom() {
        final SplittableRandom source = new SplittableRandom(1);

        @Override
        public void nextBytes(byte[] bytes) {
          source.nextBytes(bytes);
        }
      };

  public static void main(String[] arguments) throws Exception {
    var lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      String[] words = line.split(" ");
      System.out.println(answer(words, (NTRUParameters) NTRUParameters.class.getField(words[1]).get(null)));
    }
  }

  static byte[] der(String format, String hex) throws Exception {
    byte[] data = HEX.parseHex(hex);
    if (format.equals("der")) return data;
    return new PemReader(new StringReader(new String(data))).readPemObject().getContent();
  }

  static String answer(String[] words, NTRUParameters set) throws Exception {
    var generator = new NTRUKeyPairGenerator();
    generator.init(new NTRUKeyGenerationParameters(RANDOM, set));
    var sender = new NTRUKEMGenerator(RANDOM);
    switch (words[0]) {
      case "keygen" -> {
        var pair = generator.generateKeyPair();
        return HEX.formatHex(((NTRUPublicKeyParameters) pair.getPublic()).getEncoded())
            + " "
            + HEX.formatHex(((NTRUPrivateKeyParameters) pair.getPrivate()).getEncoded());
      }
      case "encapsulate" -> {
        var sent = sender.generateEncapsulated(new NTRUPublicKeyParameters(set, HEX.parseHex(words[2])));
        return HEX.formatHex(sent.getEncapsulation()) + " " + HEX.formatHex(sent.getSecret());
      }
      case "decapsulate" -> {
        var key = new NTRUPrivateKeyParameters(set, HEX.parseHex(words[2]));
        return HEX.formatHex(new NTRUKEMExtractor(key).extractSecret(HEX.parseHex(words[3])));
      }
      case "der", "pem" -> { // PUBLIC PRIVATE: their raw keys, and the DER that JCA writes again.
        byte[] spki = der(words[0], words[2]), pkcs8 = der(words[0], words[3]);
        var publicKey = (NTRUPublicKeyParameters) PublicKeyFactory.createKey(spki);
        var privateKey = (NTRUPrivateKeyParameters) PrivateKeyFactory.createKey(pkcs8);
        if (publicKey.getParameters() != set || privateKey.getParameters() != set) return "";
        var jca = KeyFactory.getInstance("NTRU", new BouncyCastlePQCProvider());
        return String.join(
            " ",
            HEX.formatHex(publicKey.getEncoded()),
            HEX.formatHex(privateKey.getEncoded()),
            HEX.formatHex(jca.generatePublic(new X509EncodedKeySpec(spki)).getEncoded()),
            HEX.formatHex(jca.generatePrivate(new PKCS8EncodedKeySpec(pkcs8)).getEncoded()));
      }
      case "time" -> { // OPERATION COUNT: this thread's nanoseconds, with the keys already parsed.
        var pair = generator.generateKeyPair();
        var receiver = new NTRUKEMExtractor((NTRUPrivateKeyParameters) pair.getPrivate());
        byte[] ciphertext = sender.generateEncapsulated(pair.getPublic()).getEncapsulation();
        Runnable work =
            switch (words[2]) {
              case "keygen" -> generator::generateKeyPair;
              case "encapsulate" -> () -> sender.generateEncapsulated(pair.getPublic());
              default -> () -> receiver.extractSecret(ciphertext);
            };
        var threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime();
        for (int i = Integer.parseInt(words[3]); i > 0; i--) work.run();
        return Long.toString(threads.getCurrentThreadCpuTime() - start);
      }
      default -> throw new IllegalArgumentException(words[0]);
    }
  }
}
