package simplerace;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.msgpack.core.MessageBufferPacker;
import org.msgpack.core.MessagePack;
import org.msgpack.core.MessagePackException;
import org.msgpack.core.MessageUnpacker;

/** A connection that carries messages as maps of plain Java values. */
final class Wire implements Closeable {
  private static final int MAX_BYTES = 1 << 20;
  private static final int CONNECT_MILLISECONDS = 10_000;

  private final String server;
  private final Socket socket;
  private final DataInputStream input;
  private final MessageBufferPacker packer = MessagePack.newDefaultBufferPacker();

  Wire(String server) {
    this.server = server;
    try {
      socket = connect(URI.create(server.contains("://") ? server : "tcp://" + server));
      input = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    } catch (IOException | IllegalArgumentException error) {
      throw new SimpleraceException("closed", "cannot connect to " + server + ": "
          + error.getMessage() + ". Start simplerace-server there, or use `simplerace score`");
    }
  }

  private static Socket connect(URI address) throws IOException {
    int port = address.getPort() < 0 ? 9000 : address.getPort();
    Socket plain = new Socket();
    plain.setTcpNoDelay(true);
    plain.connect(new InetSocketAddress(address.getHost(), port), CONNECT_MILLISECONDS);
    if (!"tls".equals(address.getScheme())) {
      return plain;
    }
    SSLSocketFactory factory = (SSLSocketFactory) SSLSocketFactory.getDefault();
    SSLSocket secure = (SSLSocket) factory.createSocket(plain, address.getHost(), port, true);
    SSLParameters parameters = secure.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS"); // checks the certificate's name
    secure.setSSLParameters(parameters);
    secure.startHandshake();
    return secure;
  }

  void send(Map<String, ?> message) {
    try {
      packer.clear();
      pack(message);
      byte[] body = packer.toByteArray();
      byte[] whole = ByteBuffer.allocate(4 + body.length).putInt(body.length).put(body).array();
      socket.getOutputStream().write(whole);
    } catch (IOException error) {
      // The next read gives the server's reason.
    }
  }

  Map<String, Object> receive() {
    try {
      int size = input.readInt();
      if (size > 0 && size <= MAX_BYTES) {
        byte[] body = new byte[size];
        input.readFully(body);
        return unpackMap(MessagePack.newDefaultUnpacker(body));
      }
    } catch (IOException error) {
      throw new SimpleraceException("closed", server + " closed the connection before the run "
          + "was done; if that server uses TLS, write tls:// before its address");
    } catch (MessagePackException error) {
      // As wrong as a wrong size.
    }
    throw new SimpleraceException("bad_message", server + " is not a simplerace port for bots");
  }

  boolean hasMore() {
    try {
      return input.available() > 0 || socket instanceof SSLSocket && arrivesAtOnce();
    } catch (IOException error) {
      return false;
    }
  }

  /** TLS counts as available only what it has decrypted already. */
  private boolean arrivesAtOnce() throws IOException {
    socket.setSoTimeout(1);
    try {
      input.mark(1);
      boolean arrived = input.read() >= 0;
      input.reset();
      return arrived;
    } finally {
      socket.setSoTimeout(0);
    }
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException error) {
      // Nothing is left to say.
    }
  }

  private void pack(Object value) throws IOException {
    if (value == null) {
      packer.packNil();
    } else if (value instanceof Map<?, ?> map) {
      packer.packMapHeader(map.size());
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        pack(entry.getKey());
        pack(entry.getValue());
      }
    } else if (value instanceof List<?> list) {
      packer.packArrayHeader(list.size());
      for (Object item : list) {
        pack(item);
      }
    } else if (value instanceof byte[] bytes) {
      packer.packBinaryHeader(bytes.length).writePayload(bytes);
    } else if (value instanceof Integer || value instanceof Long) {
      packer.packLong(((Number) value).longValue());
    } else if (value instanceof Number number) {
      packer.packDouble(number.doubleValue());
    } else {
      packer.packString(value.toString());
    }
  }

  private static Map<String, Object> unpackMap(MessageUnpacker from) throws IOException {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int left = from.unpackMapHeader(); left > 0; left--) {
      map.put(String.valueOf(unpack(from)), unpack(from));
    }
    return map;
  }

  private static List<Object> unpackList(MessageUnpacker from) throws IOException {
    List<Object> list = new ArrayList<>();
    for (int left = from.unpackArrayHeader(); left > 0; left--) {
      list.add(unpack(from));
    }
    return Collections.unmodifiableList(list);
  }

  private static Object unpack(MessageUnpacker from) throws IOException {
    return switch (from.getNextFormat().getValueType()) {
      case BOOLEAN -> from.unpackBoolean();
      case INTEGER -> from.unpackBigInteger().longValue();
      case FLOAT -> from.unpackDouble();
      case STRING -> from.unpackString();
      case BINARY -> from.readPayload(from.unpackBinaryHeader());
      case ARRAY -> unpackList(from);
      case MAP -> unpackMap(from);
      default -> {
        from.skipValue();
        yield null;
      }
    };
  }
}
