perdure_library(why
  SOURCES advice.cpp attempt_story.cpp present.cpp storyteller.cpp trial_notes.cpp why_text.cpp
  PUBLIC perdure_views
  PRIVATE perdure_policy)
