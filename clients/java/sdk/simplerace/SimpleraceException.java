package simplerace;

/** The server refused or ended the run, or was not there. */
public final class SimpleraceException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private final String code;

  SimpleraceException(String code, String message) {
    super(message + " (" + code + ")", null, false, false); // our frames would only hide the cause
    this.code = code;
  }

  /** One of the protocol's error codes. */
  public String code() {
    return code;
  }
}
