// Adds many documents in one call from Python, since each call costs microseconds.
// Batches.class ships beside this, so that users need no compiler. After a change, run:
//     python -m tests.retrieval.test_java

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.util.BytesRef;

public final class Batches {
  private static ObjectMapper json;

  /** Each passage is six texts: id, name, title, contents, raw, and its kept fields. */
  public static void addPassages(IndexWriter writer, String[] texts) throws IOException {
    FieldType searched = new FieldType();
    searched.setIndexOptions(IndexOptions.DOCS_AND_FREQS);
    Field[] fields = {
      new StringField("id", "", Field.Store.YES),
      new StringField("name", "", Field.Store.NO),
      new Field("title", "", searched),
      new Field("contents", "", searched),
      new StoredField("raw", ""),
      new BinaryDocValuesField("id", new BytesRef())
    };
    for (int at = 0; at < texts.length; at += 6) {
      for (int n = 0; n < 5; n++) fields[n].setStringValue(texts[at + n]);
      fields[5].setBytesValue(new BytesRef(texts[at]));
      writer.addDocument(withKept(texts[at + 5], fields));
    }
  }

  /** Each chunk is three texts: owner, raw, and its kept fields. The vectors lie end to end. */
  public static void addChunks(IndexWriter writer, String[] texts, byte[] vectors)
      throws IOException {
    int size = vectors.length / (texts.length / 3);
    for (int at = 0, from = 0; at < texts.length; at += 3, from += size) {
      byte[] vector = Arrays.copyOfRange(vectors, from, from + size);
      writer.addDocument(
          withKept(
              texts[at + 2],
              new KnnByteVectorField("vector", vector, VectorSimilarityFunction.DOT_PRODUCT),
              new StoredField("raw", texts[at + 1]),
              new StringField("owner", texts[at], Field.Store.NO)));
    }
  }

  /** `kept` is empty, or a JSON list of names, each with an exact term or a number. */
  private static List<Field> withKept(String kept, Field... fields) throws IOException {
    List<Field> document = new ArrayList<>(Arrays.asList(fields));
    if (kept.isEmpty()) return document;
    if (json == null) {
      json = new ObjectMapper().enable(JsonParser.Feature.ALLOW_NON_NUMERIC_NUMBERS);
    }
    for (JsonNode pair : json.readTree(kept)) {
      String name = pair.get(0).textValue();
      JsonNode value = pair.get(1);
      document.add(
          value.isTextual()
              ? new StringField(name, value.textValue(), Field.Store.NO)
              : new DoubleField(name, value.doubleValue(), Field.Store.NO));
    }
    return document;
  }
}
