#include "cli/views/text.hpp"

#include <boost/test/unit_test.hpp>

#include "cli/views/failures.hpp"
#include "cli/views/phrases.hpp"

namespace perdure::test {

using TextCases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

BOOST_AUTO_TEST_SUITE(text)

BOOST_AUTO_TEST_CASE(printable_spells_out_what_a_terminal_would_obey) {
  for (const auto& [given, shown] : TextCases{{"plain \\ 学习率 é", "plain \\ 学习率 é"},
                                              {"a\nb\r\t", R"(a\nb\r\t)"},
                                              {"\x1b[2J\x7f", R"(\x1b[2J\x7f)"},
                                              {std::string_view("\0", 1), R"(\x00)"},
                                              {"\xc2\x9b", R"(\xc2\x9b)"},
                                              {"\xe2\x80\xa8", R"(\xe2\x80\xa8)"},
                                              {"\xff\xe0\x80\x9b", R"(\xff\xe0\x80\x9b)"},
                                              {"\xed\xa0\x80", R"(\xed\xa0\x80)"},
                                              {"cut \xe5\xad", R"(cut \xe5\xad)"}}) {
    BOOST_TEST(printable(given) == shown);
  }
}

BOOST_AUTO_TEST_CASE(shell_quote_makes_one_word) {
  for (const auto& [given, word] : TextCases{{"runs/demo-2", "runs/demo-2"},
                                             {"", "''"},
                                             {"my run; $HOME", "'my run; $HOME'"},
                                             {"it's", R"('it'\''s')"},
                                             {"a\n'\\\x1b", R"($'a\n\'\\\x1b')"}}) {
    BOOST_TEST(shell_quote(given) == word);
  }
  BOOST_TEST(command_text("resume", "-x") == "perdure resume ./-x");
}

BOOST_AUTO_TEST_CASE(csv_has_numbers_but_no_formulas) {
  for (const auto& [given, cell] : TextCases{{"-0.5", "-0.5"},
                                             {"-1e-05", "-1e-05"},
                                             {"-Infinity", "-Infinity"},
                                             {"=1+1", "'=1+1"},
                                             {"-1+2", "'-1+2"},
                                             {" @SUM(A1)", "' @SUM(A1)"},
                                             {"+x", "'+x"},
                                             {"a,\"b\"\nc", "\"a,\"\"b\"\"\nc\""},
                                             {"\x1b[0m", R"(\x1b[0m)"}}) {
    BOOST_TEST(csv_field(given) == cell);
  }
}

BOOST_AUTO_TEST_CASE(json_text_escapes_controls_and_keeps_the_value) {
  const Json value = "é\x1b\xc2\x9b\x7f";
  BOOST_TEST(json_text(value) == R"("é\u001b\u009b\u007f")");
  BOOST_TEST(Json::parse(json_text(value)) == value);
}

BOOST_AUTO_TEST_CASE(shorten_cuts_between_characters) {
  BOOST_TEST(shorten("ééééé", 5) == "ééééé");
  BOOST_TEST(shorten("éééééé", 5) == "éé...");
}

BOOST_AUTO_TEST_CASE(terminal_filter_gives_the_same_text_wherever_the_input_splits) {
  const std::string_view output = "\x1b[1;31m学\x1b[0m\t50%\r\x1b]0;title\x07\xff\n\x1b[";
  for (std::size_t split = 0; split <= output.size(); ++split) {
    TerminalFilter filter;
    auto shown = filter.feed(output.substr(0, split));
    shown += filter.feed(output.substr(split));
    shown += filter.finish();
    BOOST_TEST(shown == "学\t50%\r\\x1b]0;title\\x07\\xff\n\\x1b[");
  }
}

BOOST_AUTO_TEST_CASE(a_cause_is_one_line) {
  for (const auto& [detail, cause] : TextCases{
           {"Traceback (most recent call last):\n  File \"t.py\", line 3\n    f()\nKeyError: 'lr'\nmore\n",
            "KeyError: 'lr'"},
           {"exited with status 1\n  File \"t.py\", line 1\n    def\n       ^\nSyntaxError: bad",
            "SyntaxError: bad"},
           {"exited with status 3\nloading\n\x1b[31mno data\x1b[0m\n", "exited with status 3 ... no data"},
           {"exited with status 3", "exited with status 3"},
           {"", "error"}}) {
    BOOST_TEST(one_line_cause(Outcome::error, detail) == cause);
  }
  BOOST_TEST(one_line_cause(Outcome::crashed, "killed by SIGSEGV\nepoch 3") == "killed by SIGSEGV");
}

BOOST_AUTO_TEST_CASE(quantities_have_units) {
  using namespace std::chrono_literals;
  BOOST_TEST(duration_text(40ms) == "0s");
  BOOST_TEST(duration_text(1500ms) == "1.5s");
  BOOST_TEST(duration_text(185s) == "3m 5s");
  BOOST_TEST(duration_text(130min) == "2h 10m");
  BOOST_TEST(cpus_text(1000) == "1 CPU");
  BOOST_TEST(cpus_text(500) == "0.5 CPUs");
  BOOST_TEST(counted(1, "process", "es") == "1 process");
  BOOST_TEST(counted(2, "process", "es") == "2 processes");
  BOOST_TEST(bytes_text(512) == "512 B");
  BOOST_TEST(bytes_text(1.5 * 1024 * 1024 * 1024) == "1.5 GiB");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test
