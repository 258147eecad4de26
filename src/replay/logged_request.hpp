#pragma once

#include "replay/record.hpp"

namespace tokwatt::replay {

/// Brings up a request that stands under `body` or the like. Refuses one that was meant for another API.
void open_envelopes(Record& record, Reading& reading);

/// Whether an opened record has words to send.
bool holds_prompt(const Record& record);

/// The request that an opened record holds, which takes all that is left of it. Empty if it has nothing to send.
workload::DatasetPrompt take_request(Record& record, Reading& reading);

/// The images that stand beside a record's words. Without --api chat there are none, and their field is named.
std::vector<std::string> take_images(Record& record, Reading& reading);

/// Makes `turn` one that follows `earlier` in a conversation, whose tools and other fields hold until it has its own.
void follow_on(workload::DatasetPrompt& turn, const workload::DatasetPrompt& earlier);

/// Whether the record says that it repeats the turns before it, in AIPerf's words.
std::optional<bool> take_history_mode(Record& record);

}  // namespace tokwatt::replay
