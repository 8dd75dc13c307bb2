// Steps every program once for each command, and sends each one's registers as a result.
namespace ntru {

struct Runner {
  using Ram = NoRam;
  bool done = false;
  Programs programs;
  UpTo<Programs::kCount> unsent = 0;

  void step(In<WordCount>& count, In<Word>& commands, Out<Word>& results) {
    NTRU_INLINE
    WordCount ignored;
    count.read_nb(ignored);
    Word command, result;
    const bool sending = unsent != 0;
    if (sending) {
      result.word = programs.registers(Programs::kCount - unsent);
      unsent = unsent - 1;
    } else if (commands.read_nb(command)) {
      programs.step(command.word);
      unsent = Programs::kCount;
      result.end = done = command.end;
    }
    if (sending || done) results.write(result);
  }
};

template <class Design>
void graph(Channel<Word>& commands, Channel<WordCount>& result_count, Channel<Word>& results) {
  NTRU_STAGE(runner, Runner, result_count, commands, results);
}

}  // namespace ntru
