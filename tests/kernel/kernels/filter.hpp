// A product alone, as `Shape` describes it. A command holds one position of both operands.
namespace ntru {

struct Source {
  using Ram = NoRam;
  bool done = false;

  void step(In<Word>& commands, Out<Shape::Input>& operands) {
    NTRU_INLINE
    Word command;
    if (!commands.read_nb(command)) return;
    Shape::Input position;
    position.held = get_field<16>(command.word, 0);
    position.line = get_field<16>(command.word, 64);
    position.end = done = command.end;
    operands.write(position);
  }
};

template <class>
void graph(Channel<Word>& commands, Channel<WordCount>& result_count, Channel<Word>& results) {
  NTRU_DATAFLOW
  NTRU_CHANNEL(Shape::Input, operands, 4);
  NTRU_CHANNEL(Shape::Result, sums, 4);
  NTRU_STAGE(source, Source, commands, operands);
  NTRU_GRAPH(product, product_graph<Shape>, operands, sums);
  NTRU_STAGE(sink, Sink<Shape::Group::kSumBits>, result_count, sums, results);
}

}  // namespace ntru
